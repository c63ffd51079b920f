//! Signing in to a remote server by OAuth: an authorization code with PKCE, sent to loopback.

use std::net::Ipv4Addr;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use rmcp::transport::auth::{
    AuthError, AuthorizationCallback, AuthorizationManager, AuthorizationMetadata, CredentialStore,
    InMemoryCredentialStore, OAuthClientConfig,
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use url::Url;

use super::reach::{secure_origin, with_causes};
use super::tokens::{Saved, Tokens, VERSION};
use crate::net::check_literal;

/// How long a person has.
const TIMEOUT: Duration = Duration::from_secs(600);
const PAGE: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\n\
                    Paddock has the answer. You can close this page.\n";

/// Who Paddock says it is. By default it registers itself with the server.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct OAuthSettings {
    /// That of a client which was registered beforehand.
    pub client_id: Option<String>,
    /// That client's secret.
    pub client_secret: Option<String>,
    /// The URL of a document that describes the client, for servers that take one as its ID.
    pub client_metadata_url: Option<String>,
    /// What to ask for, in place of what the server suggests.
    pub scopes: Vec<String>,
    /// The port on 127.0.0.1 to which the browser returns. 0 is any that is free.
    pub redirect_port: u16,
}

/// A sign-in that waits for a person to visit [`Self::url`].
pub struct Login {
    tokens: Tokens,
    listener: TcpListener,
    url: Url,
    manager: AuthorizationManager,
    store: InMemoryCredentialStore,
    metadata: AuthorizationMetadata,
    client: OAuthClientConfig,
}

impl Login {
    /// `granted` are the scopes of an earlier sign-in, which are asked for again.
    pub(super) async fn begin(
        tokens: Tokens,
        settings: &OAuthSettings,
        challenge: Option<&str>,
        granted: Vec<String>,
    ) -> Result<Self, String> {
        let port = settings.redirect_port;
        let cannot_listen = |error| format!("cannot listen on port {port}: {error}");
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(cannot_listen)?;
        let redirect = format!("http://{}/callback", listener.local_addr().map_err(cannot_listen)?);
        let begun = async {
            let (mut manager, store) = tokens.manager().await?;
            let metadata = match manager.resolve_metadata_from_challenge(challenge).await {
                Err(mismatch @ AuthError::AuthorizationServerMismatch { .. }) => {
                    own_metadata(&tokens).await.ok_or(mismatch)?
                }
                resolved => resolved?.metadata,
            };
            manager.set_metadata(metadata.clone());
            let mut scopes = settings.scopes.clone();
            if scopes.is_empty() {
                scopes = [granted, manager.select_initial_scopes(&[]).await].concat();
                scopes.sort();
                scopes.dedup();
            }
            let scopes: Vec<_> = scopes.iter().map(String::as_str).collect();
            let client = match known_client(settings, &metadata, &redirect) {
                Some(client) => client,
                None => manager.register_client("Paddock", &redirect, &scopes).await?,
            };
            manager.configure_client(client.clone())?;
            let url = Url::parse(&manager.get_authorization_url(&scopes).await?)?;
            Ok(Self { tokens, listener, url, manager, store, metadata, client })
        };
        let login = begun.await.map_err(|error| match error {
            AuthError::RegistrationFailed(_) => {
                format!(
                    "{}; if it takes only known clients, set `mcp.oauth.client_id`",
                    with_causes(&error)
                )
            }
            _ => with_causes(&error),
        })?;
        secure_origin(&login.url)?;
        check_literal(&login.url, (login.tokens.reach.is_named)(&login.url))
            .map_err(|it| it.to_string())?;
        Ok(login)
    }

    /// The page to open in a browser.
    pub fn url(&self) -> &Url {
        &self.url
    }

    pub(super) fn token_endpoint(&self) -> &str {
        &self.metadata.token_endpoint
    }

    /// Waits for the browser to come back, and stores the tokens.
    pub async fn finish(self) -> Result<(), String> {
        let callback = timeout(TIMEOUT, self.callback())
            .await
            .map_err(|_| "nobody signed in within ten minutes")??;
        if let Some(error) = parameter(&callback, "error") {
            return Err(format!("the sign-in was refused: {error:.200}"));
        }
        let exchanged = async {
            let AuthorizationCallback { code, csrf_token, issuer, .. } =
                AuthorizationCallback::from_redirect_url(callback.as_str())?;
            self.manager
                .exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref())
                .await?;
            self.store.load().await?.ok_or(AuthError::AuthorizationRequired)
        };
        let credentials = exchanged.await.map_err(|error| with_causes(&error))?;
        let Self { tokens, metadata, client, .. } = self;
        let (client_secret, redirect_uri, url) =
            (client.client_secret, client.redirect_uri, tokens.url.clone());
        let _lock = tokens.lock().await?;
        tokens.save(&Saved {
            version: VERSION,
            url,
            metadata,
            client_secret,
            redirect_uri,
            credentials,
            challenge: None,
        })
    }

    /// The first visit that carries this sign-in's `state`. Browsers also open idle connections.
    async fn callback(&self) -> Result<Url, String> {
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => visits.push(self.visit(accepted.map_err(|it| it.to_string())?.0)),
                Some(visit) = visits.next() => if let Some(url) = visit { return Ok(url) },
            }
        }
    }

    async fn visit(&self, mut stream: TcpStream) -> Option<Url> {
        let mut lines = BufReader::new((&mut stream).take(64 << 10)).lines();
        let request = lines.next_line().await.ok()??;
        while !lines.next_line().await.ok()??.is_empty() {}
        let url =
            Url::parse(&self.client.redirect_uri).ok()?.join(request.split(' ').nth(1)?).ok()?;
        if parameter(&url, "state")? != parameter(&self.url, "state")? {
            return None;
        }
        let _ = stream.write_all(PAGE.as_bytes()).await;
        Some(url)
    }
}

/// The metadata of a server that is its own authorization server, as in revision 2025-03-26. The
/// SDK refuses an issuer with a path there, although one on the same origin can pose as nobody else.
async fn own_metadata(Tokens { url, reach, .. }: &Tokens) -> Option<AuthorizationMetadata> {
    let at = url.join("/.well-known/oauth-authorization-server").ok()?;
    let reply = reach.send(http::Request::get(at.as_str()).body(Vec::new()).ok()?).await.ok()?;
    let metadata: AuthorizationMetadata = serde_json::from_slice(reply.body()).ok()?;
    (Url::parse(metadata.issuer.as_deref()?).ok()?.origin() == url.origin()).then_some(metadata)
}

/// The client, if it needs no registering.
fn known_client(
    settings: &OAuthSettings,
    metadata: &AuthorizationMetadata,
    redirect: &str,
) -> Option<OAuthClientConfig> {
    let takes_urls = metadata.additional_fields.get("client_id_metadata_document_supported")
        == Some(&true.into());
    let id = settings
        .client_id
        .as_ref()
        .or(settings.client_metadata_url.as_ref().filter(|_| takes_urls))?;
    let mut client = OAuthClientConfig::new(id, redirect);
    client.client_secret.clone_from(&settings.client_secret);
    Some(client)
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
