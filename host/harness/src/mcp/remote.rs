//! A server with a `url`.

use std::env;

use anyhow::{Result, anyhow};
use paddock_policy::{Grants, Policy, Request};
use paddock_sandbox::mcp::{Connection, Login, OAuthSettings, Reach, Remote, RemoteError};
use paddock_sandbox::runtime::Manifest;
use url::Url;

use super::Unlisted;
use crate::config::{McpServerConfig, OAuthConfig, SecretConfig};
use crate::error::usage;
use crate::workspace::Workspace;

/// A server on the network, with its credentials.
pub struct RemoteServer {
    pub(crate) endpoint: Remote,
    /// Its URL as records name it. The path is left out, since it may be a secret.
    pub(crate) origin: Url,
    name: String,
    secrets: Vec<SecretConfig>,
    oauth: OAuthConfig,
}

impl RemoteServer {
    pub(super) fn new(workspace: &Workspace, name: &str, url: &Url) -> Result<Self> {
        let entry = workspace.config.plugin(name);
        let (reach, tokens) = (reach(entry.grants(false), url)?, workspace.tokens_path(name));
        let headers =
            entry.mcp.iter().flat_map(McpServerConfig::headers).collect::<Result<_, _>>()?;
        Ok(Self {
            endpoint: Remote::new(url.clone(), reach, tokens, headers, entry.limits),
            origin: url.join("/")?,
            name: name.to_owned(),
            secrets: entry.secrets.clone(),
            oauth: entry.mcp.as_ref().map(|it| it.oauth.clone()).unwrap_or_default(),
        })
    }

    /// Lists its tools, over `kept` if that still works.
    pub(crate) async fn connect(
        &self,
        kept: Option<Connection>,
    ) -> Result<(Connection, Manifest), Unlisted> {
        let secrets = self.secrets.iter().map(|it| it.read(&self.name)).collect::<Result<Vec<_>>>();
        let secrets = secrets.map_err(|error| Unlisted::Credentials(error.to_string()))?;
        self.endpoint.connect(&secrets, kept).await.map_err(|error| match error {
            RemoteError::SignIn(_) => Unlisted::Credentials(self.explain(&error)),
            _ => Unlisted::Failed(self.explain(&error)),
        })
    }

    pub(crate) fn explain(&self, error: &RemoteError) -> String {
        let name = &self.name;
        match (error, self.secrets.first()) {
            (RemoteError::SignIn(_), Some(secret)) => {
                format!("the server refused its key; check the variable {}", secret.env)
            }
            (RemoteError::SignIn(_), None) => {
                format!(
                    "the server needs a sign-in; run `paddock plugin login {name}`, or give it a key under `secrets`"
                )
            }
            _ => format!("the server failed: {error}"),
        }
    }

    /// Begins a sign-in by OAuth.
    pub async fn login(&self, workspace: &Workspace) -> Result<Login> {
        // This keeps the tokens out of version control.
        workspace.state_dir()?;
        let name = &self.name;
        if self.secrets.iter().any(|it| it.header.eq_ignore_ascii_case("authorization")) {
            return Err(usage(format!(
                "`{name}` has a key under `secrets`; take that out to sign in instead"
            )));
        }
        let read = |name: &String| {
            env::var(name)
                .map_err(|_| usage(format!("set the variable {name} to the client's secret")))
        };
        let OAuthConfig {
            client_id,
            client_secret_env,
            client_metadata_url,
            scopes,
            redirect_port,
        } = self.oauth.clone();
        let mut settings = OAuthSettings::default();
        settings.client_secret = client_secret_env.as_ref().map(read).transpose()?;
        (settings.client_id, settings.client_metadata_url) = (client_id, client_metadata_url);
        (settings.scopes, settings.redirect_port) = (scopes, redirect_port);
        self.endpoint
            .login(&settings)
            .await
            .map_err(|why| anyhow!("cannot sign in to `{name}`: {why}"))
    }
}

/// The server's own origin counts as an `http` grant, so the same spellings allow a private address.
fn reach(mut grants: Grants, url: &Url) -> Result<Reach> {
    grants.http.push(format!("* {}", url.origin().ascii_serialization()).parse()?);
    let mut policy = Policy::default();
    policy.plugins.insert(String::new(), grants);
    Ok(Reach::new(move |url| {
        let (method, headers, body) = ("POST".to_owned(), Default::default(), Vec::new());
        policy.names_host("", &Request { method, url: url.clone(), headers, body })
    }))
}
