//! One request to a server, and its reply as it streams in.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Client, Method, RequestBuilder, Response, redirect};
use tokio::time::timeout;
use url::Url;

use super::codec::{Codec, Decoder, OnText};
use super::conversation::Reply;
use super::error::{ModelError, Next};
use super::fault::{Fault, ServerError};
use super::headers::Headers;
use super::server::Server;
use super::stream::Stream;
use crate::http::root_cause;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the end of a body is waited for after its last event.
const LINGER: Duration = Duration::from_secs(2);
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_QUOTED_CHARS: usize = 500;

#[derive(Debug)]
pub(super) struct Endpoint {
    pub server: Server,
    /// The URL that the API's paths follow, such as `/models`.
    pub api: Url,
    pub idle: Duration,
    url: Url,
    headers: Headers,
    client: OnceLock<Result<Client, String>>,
}

impl Endpoint {
    pub(super) fn new(server: Server, codec: Codec, headers: Headers, idle: Duration) -> Self {
        let (mut api, mut url) = (server.base_url.clone(), server.base_url.clone());
        let base = server.base_url.path().trim_end_matches('/');
        let base = base.strip_suffix(codec.path()).unwrap_or(base);
        // Anthropic's SDKs leave the version out of the base URL, and OpenAI's put it in.
        let version = if codec == Codec::Anthropic && !base.ends_with("/v1") { "/v1" } else { "" };
        api.set_path(&format!("{base}{version}"));
        if !server.is_vertex() {
            url.set_path(&format!("{base}{version}{}", codec.path()));
        }
        Self { server, api, idle, url, headers, client: OnceLock::new() }
    }

    pub(super) async fn post(
        &self,
        json: String,
        decoder: Box<dyn Decoder>,
        on_text: OnText<'_>,
    ) -> Result<Reply, ModelError> {
        let request = self.request(Method::POST, self.url.clone());
        let mut request = request.map_err(|fault| self.error(fault))?.body(json);
        if !self.headers.map.contains_key(CONTENT_TYPE) {
            request = request.header(CONTENT_TYPE, "application/json");
        }
        let mut response =
            self.patiently(request.send()).await.map_err(|fault| self.error(fault))?;
        if response.status().is_success() {
            return self.read(response, decoder, on_text).await.map_err(|fault| self.error(fault));
        }
        let mut error = self.error(self.refusal(&mut response).await);
        error.retry_after = retry_after(response.headers());
        if let Some(wait) = error.retry_after {
            error.message += &format!(" It asks for a wait of {:.0} s.", wait.as_secs_f64());
        }
        Err(error)
    }

    /// A request with the key and the other headers. `url` must be on this server.
    pub(super) fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Fault> {
        let client = self.client.get_or_init(|| self.client().map_err(|error| root_cause(&error)));
        let client = client
            .as_ref()
            .map_err(|cause| Fault::Unusable(format!("cannot be reached: {cause}")))?;
        Ok(client.request(method, url).headers(self.headers.map.clone()))
    }

    fn client(&self) -> reqwest::Result<Client> {
        let mut builder = crate::http::client()
            .connect_timeout(CONNECT_TIMEOUT)
            .redirect(redirect::Policy::none());
        if self.server.is_loopback() {
            builder = builder.no_proxy();
            if self.url.scheme() == "http" {
                // Reading the system's certificates would take longer than the rest of start-up.
                builder = builder.tls_certs_only([]);
            }
        }
        builder.build()
    }

    async fn patiently<T>(
        &self,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, Fault> {
        let silent = |_| {
            let seconds = self.idle.as_secs_f64();
            Fault::Broken(format!(
                "was silent for {seconds} s. If it is only slow, raise `idle_timeout_seconds`"
            ))
        };
        timeout(self.idle, step).await.map_err(silent)?.map_err(|error| {
            let connecting = error.is_connect();
            let cause = root_cause(&error.without_url());
            Fault::Broken(if connecting {
                format!(
                    "cannot be reached: {cause}. Check that it is running, and check `base_url`"
                )
            } else {
                format!("dropped the connection: {cause}")
            })
        })
    }

    async fn read(
        &self,
        mut response: Response,
        decoder: Box<dyn Decoder>,
        on_text: OnText<'_>,
    ) -> Result<Reply, Fault> {
        let mut stream = Stream::new(decoder);
        loop {
            let chunk = match self.patiently(response.chunk()).await {
                Ok(chunk) => chunk,
                // If only the token counts were still to come, the reply is good.
                Err(fault) => return stream.finish().or(Err(fault)),
            };
            if stream.push(chunk.as_deref(), on_text)?.is_break() {
                // The body's end may follow its last event. Unless it is read, the connection closes.
                tokio::spawn(async move { drop(timeout(LINGER, response.chunk()).await) });
                return stream.finish();
            }
        }
    }

    async fn refusal(&self, response: &mut Response) -> Fault {
        let status = response.status();
        if status.is_redirection() {
            let problem = "a redirect, which is not followed lest it carry the key elsewhere";
            return Fault::Unusable(format!(
                "answered {status}, {problem}. Set `base_url` to the new address"
            ));
        }
        let mut bytes = Vec::new();
        while bytes.len() < MAX_ERROR_BYTES
            && let Ok(Some(chunk)) = self.patiently(response.chunk()).await
        {
            bytes.extend(chunk);
        }
        let body = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
        Fault::Reported { status: Some(status.as_u16()), body }
    }

    fn error(&self, fault: Fault) -> ModelError {
        let mut refused_thinking = false;
        let (next, problem) = match fault {
            Fault::Broken(problem) => (Next::Retry, format!("{}.", self.quote(&problem))),
            Fault::Unusable(problem) => (Next::GiveUp, format!("{}.", self.quote(&problem))),
            Fault::Reported { status, body } => {
                let complaint = ServerError::read(status, &body);
                refused_thinking = complaint.refused_thinking;
                let what = status
                    .map_or("reported an error".into(), |status| format!("answered {status}"));
                let cure = match complaint.status {
                    401 | 403 => self.key_cure(),
                    _ => complaint.cure.unwrap_or_default().into(),
                };
                let said = self.quote(&complaint.message);
                let colon = if said.is_empty() { "" } else { ": " };
                (complaint.next, format!("{what}{colon}{}. {cure}", said.trim_end_matches('.')))
            }
        };
        let message =
            format!("the model server at {} {}", self.server.origin(), problem.trim_end());
        ModelError { refused_thinking, ..ModelError::new(next, message) }
    }

    fn key_cure(&self) -> String {
        match (&self.server.key, &self.server.key_variable) {
            (Some(key), _) => format!("Check the API key in {}.", key.variable),
            (None, Some(variable)) => format!("No API key was sent: set {variable}."),
            (None, None) => "No API key was sent: name its variable in `api_key_env`.".into(),
        }
    }

    /// A server's words on one short line, without the key, which servers like to quote back.
    fn quote(&self, said: &str) -> String {
        // A stand-in such as `x` is no secret, and hiding it would garble every message.
        let secrets = self.headers.secrets.iter().filter(|secret| secret.len() > 3);
        let said = secrets.fold(said.to_owned(), |said, secret| said.replace(secret, "[key]"));
        let words = said
            .split(|c: char| c.is_whitespace() || c.is_control())
            .filter(|word| !word.is_empty());
        words
            .flat_map(|word| " ".chars().chain(word.chars()))
            .skip(1)
            .take(MAX_QUOTED_CHARS)
            .collect()
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |name, per_second: f64| {
        Duration::try_from_secs_f64(header(name)?.parse::<f64>().ok()? / per_second).ok()
    };
    let date = || httpdate::parse_http_date(header("retry-after")?).ok();
    seconds("retry-after-ms", 1000.0)
        .or_else(|| seconds("retry-after", 1.0))
        .or_else(|| date()?.duration_since(SystemTime::now()).ok())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
    use tokio::net::TcpListener;

    use super::*;
    use crate::model::Model;

    #[tokio::test]
    async fn a_stream_that_ends_after_its_last_event_leaves_its_connection_for_the_next() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let config = serde_json::from_value(json!({ "base_url": url, "model_name": "m" })).unwrap();
        let model = Model::chain(&config, ".".as_ref(), &|_| None).unwrap().remove(0);
        let choice = json!({ "delta": { "content": "Hi." }, "finish_reason": "stop" });
        let events = format!("data: {}\n\ndata: [DONE]\n\n", json!({ "choices": [choice] }));
        let head = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";
        let response = format!("{head}{:x}\r\n{events}\r\n", events.len());

        let (body, mut connection) = (json!({}), None);
        for _ in 0..2 {
            let serve = async {
                if connection.is_none() {
                    connection = Some(BufReader::new(listener.accept().await.unwrap().0));
                }
                let stream = connection.as_mut().unwrap();
                assert_ne!(stream.read_until(b'}', &mut Vec::new()).await.unwrap(), 0, "closed");
                stream.write_all(response.as_bytes()).await.unwrap();
            };
            let (reply, ()) = tokio::join!(model.send(&body, 0, &[], &|_| {}), serve);
            assert_eq!(reply.unwrap().text, "Hi.");
            let pause = || tokio::time::sleep(Duration::from_millis(20));
            pause().await;
            connection.as_mut().unwrap().write_all(b"0\r\n\r\n").await.unwrap();
            pause().await;
        }
    }
}
