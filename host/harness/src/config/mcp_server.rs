//! `plugins.NAME.mcp:`

use std::collections::BTreeMap;

use paddock_sandbox::net::Secret;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::or_default;
use crate::error::UsageError;

/// An MCP server in place of a `.wasm` file. It has either a `command` or a `url`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpServerConfig {
    /// The program and arguments of a local server. It runs confined, in the workspace.
    #[serde(deserialize_with = "or_default")]
    pub command: Vec<String>,
    /// The address of a remote server, which speaks streamable HTTP.
    #[schemars(with = "Option<String>")]
    pub url: Option<Url>,
    /// Headers for a remote server that hold no key.
    #[serde(deserialize_with = "or_default")]
    pub headers: BTreeMap<String, String>,
    /// The tools to offer, by the server's names for them. Without this key, all are.
    #[serde(deserialize_with = "listed")]
    #[schemars(with = "Vec<String>")]
    pub tools: Option<Vec<String>>,
    /// Whether one process of a local server serves all the calls of a run.
    pub keep: bool,
    /// How `paddock plugin login` signs in to a remote server.
    #[serde(deserialize_with = "or_default")]
    pub oauth: OAuthConfig,
}

impl McpServerConfig {
    /// Each of `headers`, bound to the origin of `url`.
    pub(crate) fn headers(&self) -> impl Iterator<Item = Result<Secret, UsageError>> {
        self.headers.iter().map(|(name, value)| {
            let origin = self.url.as_ref().and_then(|url| url.origin().ascii_serialization().parse().ok());
            let header = origin.and_then(|origin| Secret::new(origin, name, "{}", value.clone()).ok());
            header.ok_or_else(|| UsageError(format!("the header {name:?} cannot be set, or not to that value; it needs one line of ASCII")))
        })
    }
}

/// `plugins.NAME.mcp.oauth:`. Most servers need none of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthConfig {
    /// The ID of a client that you have registered with the server.
    pub client_id: Option<String>,
    /// The variable that holds that client's secret.
    pub client_secret_env: Option<String>,
    /// The URL of a client ID metadata document, for servers that take one.
    pub client_metadata_url: Option<String>,
    /// What to ask for, in place of what the server suggests.
    #[serde(deserialize_with = "or_default")]
    pub scopes: Vec<String>,
    /// The port on 127.0.0.1 to which the browser returns. 0 is any that is free.
    pub redirect_port: u16,
}

/// Reads a key with nothing after it as no tools, and not as all of them.
fn listed<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    or_default(from).map(Some)
}
