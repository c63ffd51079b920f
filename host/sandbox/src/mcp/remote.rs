//! A server that runs elsewhere, over streamable HTTP.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use serde_json::Value;
use tokio::sync::OnceCell;
use tokio::time::timeout;
use url::Url;

use super::listener::Listener;
use super::login::{Login, OAuthSettings};
use super::reach::{Reach, secure_origin};
use super::session::{Broken, START_TIMEOUT, Session};
use super::tokens::Tokens;
use crate::Limits;
use crate::net::{Redirected, Scrubber, Secret, SendError, classify, mebibytes};
use crate::runtime::{Clock, Failure, Manifest, limit_output, shorten};

const MAX_REDIRECTS: usize = 3;

/// A server's address, and the way to its tokens.
pub struct Remote {
    tokens: Tokens,
    headers: Vec<Secret>,
    limits: Limits,
    client: OnceCell<reqwest::Client>,
}

/// A session with a remote server.
pub struct Connection {
    session: Session,
    scrubber: Arc<Scrubber>,
    has_secret: bool,
}

/// Why a remote server gave no answer. No message holds a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RemoteError {
    /// It wants a person to sign in, or to allow more, and has done nothing. Holds its challenge.
    #[error("it needs a sign-in")]
    SignIn(String),
    /// It has done nothing.
    #[error("{0}")]
    NotSent(String),
    /// It may have acted.
    #[error("{0}")]
    NoReply(String),
}

impl Remote {
    /// The server at `url`. Any tokens for it are in the file `tokens`. `headers` are sent like
    /// secrets, but not masked in what it says.
    pub fn new(
        url: Url,
        reach: Reach,
        tokens: PathBuf,
        headers: Vec<Secret>,
        limits: Limits,
    ) -> Self {
        Self {
            tokens: Tokens { path: tokens, url, reach },
            headers,
            limits,
            client: OnceCell::new(),
        }
    }

    /// Lists its tools, over `kept` if that still works and else over a new connection.
    /// `secrets` go with each request, so they must be for this server's origin.
    pub async fn connect(
        &self,
        secrets: &[Secret],
        kept: Option<Connection>,
    ) -> Result<(Connection, Manifest), RemoteError> {
        let connecting = async {
            if let Some(kept) = kept
                && let Ok(manifest) = kept.session.tools().await
            {
                return Ok((kept, manifest));
            }
            let access =
                async |rejected| self.tokens.access(rejected).await.map_err(RemoteError::NotSent);
            let token = access(None).await?;
            match self.open(secrets, token.clone()).await {
                Err(refusal @ RemoteError::SignIn(_)) if token.is_some() => {
                    self.open(secrets, Some(access(token).await?.ok_or(refusal)?)).await
                }
                opened => opened,
            }
        };
        let late =
            || RemoteError::NotSent(format!("it did not list its tools within {START_TIMEOUT:?}"));
        timeout(START_TIMEOUT, connecting).await.map_err(|_| late())?
    }

    async fn open(
        &self,
        secrets: &[Secret],
        token: Option<String>,
    ) -> Result<(Connection, Manifest), RemoteError> {
        let Tokens { url, reach, .. } = &self.tokens;
        let not_sent = |cause: &dyn ToString| RemoteError::NotSent(cause.to_string());
        let origin = secure_origin(url).map_err(RemoteError::NotSent)?;
        let bearer = token.map(|token| Secret::new(origin, "Authorization", "Bearer {}", token));
        let bearer = bearer.transpose().map_err(|error| not_sent(&error))?;
        let secrets: Vec<_> = bearer.iter().chain(secrets).collect();
        let scrubber = Scrubber::new(secrets.iter().map(|secret| secret.value.as_str()));
        let scrubber = Arc::new(scrubber.map_err(|error| not_sent(&error))?);

        let client =
            self.client.get_or_try_init(|| reach.egress.streaming(url, (reach.is_named)(url)));
        let client = client.await.map_err(|error| not_sent(&error))?.clone();
        let headers = self.headers.iter().chain(secrets.iter().copied());
        let headers: HashMap<_, _> =
            headers.map(|it| (it.header.clone(), it.field.clone())).collect();
        // Redirects are followed here and never in a call, which would then be sent twice.
        let (mut at, mut redirects) = (url.clone(), 0);
        loop {
            let config = StreamableHttpClientTransportConfig::with_uri(at.as_str())
                .custom_headers(headers.clone())
                .max_sse_event_size(mebibytes(self.limits.body_mb))
                .max_json_response_size(mebibytes(self.limits.body_mb))
                // That would send a call again.
                .reinit_on_expired_session(false);
            let opened = async {
                let transport = StreamableHttpClientTransport::with_client(client.clone(), config);
                let session = Session::open(transport, Arc::clone(&scrubber)).await?;
                session.tools().await.map(|manifest| (session, manifest))
            };
            let broken = match opened.await {
                Ok((session, manifest)) => {
                    return Ok((
                        Connection { session, scrubber, has_secret: !secrets.is_empty() },
                        manifest,
                    ));
                }
                Err(broken) => broken,
            };
            let target = match http_error(&broken) {
                Some(StreamableHttpError::Client(error)) => Redirected::target(error),
                _ => None,
            };
            match target.filter(|to| to.origin() == url.origin() && redirects < MAX_REDIRECTS) {
                Some(to) => (at, redirects) = (to.clone(), redirects + 1),
                None => return Err(self.judge(&broken, &scrubber).await),
            }
        }
    }

    /// Sends one call, once, and waits for it until `clock` runs out or `cancelled` ends.
    pub async fn call(
        &self,
        connection: &mut Connection,
        (tool, arguments): (&str, Value),
        listener: &dyn Listener,
        clock: &Clock,
        cancelled: impl Future<Output = ()>,
    ) -> Result<Result<String, String>, RemoteError> {
        clock.start();
        let mut why = "the call was cancelled".to_owned();
        let stop = async {
            tokio::select! {
                limit = clock.out() => why = Failure::Timeout(limit).to_string(),
                () = cancelled => {}
            }
        };
        let limited = |text| limit_output(text, &self.limits);
        match connection.session.call(tool, arguments, listener, stop).await {
            Ok(answer) => Ok(answer.map(limited).map_err(limited)),
            Err(Broken::Stopped) => Err(RemoteError::NoReply(why)),
            Err(broken) => Err(self.judge(&broken, &connection.scrubber).await),
        }
    }

    /// Only a refusal at the door, or a failure to connect, shows that the server has done nothing.
    async fn judge(&self, broken: &Broken, scrubber: &Scrubber) -> RemoteError {
        let (http, why) = (http_error(broken), shorten(&scrubber.text(broken.explain()), 500));
        // The SDK gives these statuses only as text.
        let has_status = |status: &str| matches!(http, Some(StreamableHttpError::UnexpectedServerResponse(it)) if it.starts_with(status));
        let challenge = http.and_then(StreamableHttpError::auth_challenge);
        if let Some(challenge) = challenge.or(has_status("HTTP 401").then_some("Bearer")) {
            let challenge = scrubber.text(challenge);
            let noted = self.tokens.note_challenge(&challenge).await;
            return noted.map_or_else(RemoteError::NotSent, |()| RemoteError::SignIn(challenge));
        }
        match http {
            Some(StreamableHttpError::Client(error)) => {
                match classify(error, &self.tokens.url, scrubber) {
                    SendError::Forbidden(why) | SendError::NotSent(why) => {
                        RemoteError::NotSent(why)
                    }
                    other => RemoteError::NoReply(other.to_string()),
                }
            }
            Some(StreamableHttpError::HttpStatus(error)) if error.status == 429 => {
                RemoteError::NotSent(why)
            }
            _ if has_status("HTTP 403") => RemoteError::NotSent(why),
            _ => RemoteError::NoReply(why),
        }
    }

    /// Finds out where to sign in, and registers Paddock there if it must.
    pub async fn login(&self, settings: &OAuthSettings) -> Result<Login, String> {
        let saved = self.tokens.load()?;
        let known = saved.as_ref().map(|it| it.metadata.token_endpoint.clone());
        let (granted, mut challenge) =
            saved.map(|it| (it.credentials.granted_scopes, it.challenge)).unwrap_or_default();
        if challenge.is_none()
            && let Ok(Err(RemoteError::SignIn(asked))) =
                timeout(START_TIMEOUT, self.open(&[], None)).await
        {
            challenge = Some(asked);
        }
        let login =
            Login::begin(self.tokens.clone(), settings, challenge.as_deref(), granted).await?;
        let endpoint = login.token_endpoint();
        if settings.client_secret.is_some() && known.is_some_and(|known| known != endpoint) {
            return Err(format!(
                "it now wants the client's secret sent to {endpoint:.200}; if that is right, delete {} and sign in again",
                self.tokens.path.display()
            ));
        }
        Ok(login)
    }
}

fn http_error(broken: &Broken) -> Option<&StreamableHttpError<reqwest::Error>> {
    let Broken::Transport(error) = broken else { return None };
    error.error.downcast_ref()
}

impl Connection {
    /// Whether its requests carry a key or a token.
    pub fn has_secret(&self) -> bool {
        self.has_secret
    }

    /// Tells the server that the session is over.
    pub async fn close(self) {
        self.session.close().await;
    }
}
