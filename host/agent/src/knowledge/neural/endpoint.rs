//! Embeddings from an OpenAI-compatible server.

use std::env;
use std::sync::OnceLock;
use std::time::Duration;

use reqwest::{Client, ClientBuilder, RequestBuilder, StatusCode, redirect};
use serde::Deserialize;
use serde_json::{Value, json};
use url::{Host, Url};

use super::{EmbeddingsConfig, Places, Unavailable};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A query must not hold a run up for long, but a server on a CPU is slow with a batch.
const TIMEOUT: Duration = Duration::from_secs(20);
const TIMEOUT_PER_TEXT: Duration = Duration::from_secs(3);
const MAX_REPLY_BYTES: usize = 32 << 20;
const MAX_QUOTED_CHARS: usize = 200;

#[derive(Debug)]
pub(super) struct Endpoint {
    url: Url,
    model: String,
    key_variable: Option<String>,
    builder: fn() -> ClientBuilder,
    client: OnceLock<Result<Client, Unavailable>>,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Endpoint {
    pub(super) fn new(base_url: &Url, config: &EmbeddingsConfig, places: &Places) -> Self {
        let base = base_url.path().trim_end_matches('/').trim_end_matches("/embeddings");
        let mut url = base_url.clone();
        url.set_path(&format!("{base}/embeddings"));
        let (model, key_variable) = (config.model_name.clone(), config.api_key_env.clone());
        Self { url, model, key_variable, builder: places.http, client: OnceLock::new() }
    }

    pub(super) async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Unavailable> {
        let key = self.key()?;
        let timeout = TIMEOUT + TIMEOUT_PER_TEXT * u32::try_from(texts.len()).unwrap_or(0);
        let mut request = self.client()?.post(self.url.clone()).timeout(timeout);
        if let Some(key) = &key {
            request = request.bearer_auth(key);
        }
        let request = request.json(&json!({ "model": self.model, "input": texts }));
        let (status, body) = self.send(request).await?;
        if !status.is_success() {
            return Err(self.refusal(status, &body, key.as_deref()));
        }
        let reply = serde_json::from_slice(&body).ok();
        let Some(Reply { mut data }) = reply.filter(|it: &Reply| it.data.len() == texts.len())
        else {
            return Err(self.fault("did not answer with one vector a text; check `base_url`"));
        };
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }

    fn key(&self) -> Result<Option<String>, Unavailable> {
        let read = |variable: &String| {
            let key = env::var(variable).map(|key| key.trim().to_owned()).unwrap_or_default();
            // The name is not repeated, since people paste the key itself there.
            let unset = || self.fault("needs a key: set the variable that `api_key_env` names");
            Some(key).filter(|key| !key.is_empty()).ok_or_else(unset)
        };
        self.key_variable.as_ref().map(read).transpose()
    }

    fn client(&self) -> Result<Client, Unavailable> {
        let build = || {
            // A redirect would take the documents to a server that the config does not name.
            let builder = (self.builder)().redirect(redirect::Policy::none());
            let builder = if is_loopback(&self.url) { builder.no_proxy() } else { builder };
            builder.connect_timeout(CONNECT_TIMEOUT).build().map_err(|error| self.lost(error))
        };
        self.client.get_or_init(build).clone()
    }

    async fn send(&self, request: RequestBuilder) -> Result<(StatusCode, Vec<u8>), Unavailable> {
        let mut response = request.send().await.map_err(|error| self.lost(error))?;
        let mut body = Vec::new();
        while let Some(bytes) = response.chunk().await.map_err(|error| self.lost(error))? {
            body.extend(bytes);
            if body.len() > MAX_REPLY_BYTES {
                return Err(self.fault(&format!("sent over {} MiB", MAX_REPLY_BYTES >> 20)));
            }
        }
        Ok((response.status(), body))
    }

    fn refusal(&self, status: StatusCode, body: &[u8], key: Option<&str>) -> Unavailable {
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            return self.fault(&format!("answered {status}; check `api_key_env` and its key"));
        }
        let body: Value = serde_json::from_slice(body).unwrap_or_default();
        let said = body["error"]["message"].as_str().or(body["error"].as_str()).unwrap_or("");
        let said = key.map_or(said.to_owned(), |key| said.replace(key, "[key]"));
        self.fault(
            format!("answered {status}. {said:.MAX_QUOTED_CHARS$}").trim_end_matches([' ', '.']),
        )
    }

    fn lost(&self, error: reqwest::Error) -> Unavailable {
        Unavailable::unreachable(&self.url.origin().ascii_serialization(), error)
    }

    fn fault(&self, what: &str) -> Unavailable {
        Unavailable(format!("{} {what}", self.url.origin().ascii_serialization()))
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
