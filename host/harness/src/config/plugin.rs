//! The entries under `plugins` and `tools`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use paddock_policy::{ExecGrant, Grants, HttpGrant, Origin, PathPattern};
use paddock_sandbox::Limits;
use paddock_sandbox::net::{PLACEHOLDER, Secret, SecretError};
use paddock_sandbox::runtime::{Isolation, Want};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use url::Url;

use super::mcp_server::McpServerConfig;
use super::or_default;
use crate::error::usage;

/// `plugins.NAME:`
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PluginConfig {
    /// The MCP server that has its tools, if it is no `.wasm` file.
    pub mcp: Option<McpServerConfig>,
    /// What it may read.
    #[serde(deserialize_with = "or_default")]
    pub read: Vec<PathPattern>,
    /// What it may read and propose changes to.
    #[serde(deserialize_with = "or_default")]
    pub write: Vec<PathPattern>,
    /// What it does not see, whatever `read` and `write` say.
    #[serde(deserialize_with = "or_default")]
    pub hide: Vec<PathPattern>,
    /// The requests that it may make.
    #[serde(deserialize_with = "or_default")]
    pub http: Vec<HttpGrant>,
    /// Credentials that the host adds to those requests.
    #[serde(deserialize_with = "or_default")]
    pub secrets: Vec<SecretConfig>,
    /// The tools that it may call, or `"*"` for all those of other plugins.
    #[serde(deserialize_with = "or_default")]
    pub calls: Vec<String>,
    /// The native programs that it may start: a name or absolute path, then any fixed arguments.
    #[serde(deserialize_with = "or_default")]
    pub exec: Vec<ExecGrant>,
    /// The host folders that those programs, or its MCP server, may read, besides the system's.
    #[serde(deserialize_with = "or_default")]
    pub exec_paths: Vec<PathBuf>,
    /// Plain settings, which it can read.
    #[serde(deserialize_with = "or_default")]
    pub env: BTreeMap<String, String>,
    /// Whether it has a private folder, `/.state`.
    pub state: bool,
    /// The quotas of each call.
    #[serde(deserialize_with = "or_default")]
    pub limits: Limits,
    /// Where its code runs: by default in a worker `process`, unless it is a standard plugin or the
    /// kernel cannot confine one.
    pub isolation: Option<Isolation>,
    /// What goes before the names of its tools.
    pub prefix: Option<String>,
    /// Whether its output leaves a run trusted. Only a standard plugin's does by default.
    #[serde(deserialize_with = "stated")]
    #[schemars(with = "bool")]
    pub trusted: Option<bool>,
}

impl PluginConfig {
    /// What policy needs to know.
    pub(crate) fn grants(&self, standard: bool) -> Grants {
        let mut grants = Grants::default();
        grants.read.clone_from(&self.read);
        grants.write.clone_from(&self.write);
        grants.hide.clone_from(&self.hide);
        grants.http.clone_from(&self.http);
        grants.secret_origins = self.secrets.iter().map(|secret| secret.origin.clone()).collect();
        grants.state = self.state;
        grants.calls.clone_from(&self.calls);
        grants.exec.clone_from(&self.exec);
        grants.trusted = self.trusted.unwrap_or(standard);
        grants.remote = self.remote_url().map(|url| url.host_str().unwrap_or_default().to_owned());
        grants
    }

    /// Where its code runs.
    pub(crate) fn isolation(&self, standard: bool) -> Isolation {
        self.isolation
            .unwrap_or_else(|| if standard { Isolation::Inline } else { Isolation::strongest() })
    }

    /// The address of its server, if that is a remote one.
    pub(crate) fn remote_url(&self) -> Option<&Url> {
        self.mcp.as_ref()?.url.as_ref()
    }

    /// Whether `mcp.tools` lets the tool `own` be offered.
    pub(crate) fn picks(&self, own: &str) -> bool {
        let picked = self.mcp.as_ref().and_then(|server| server.tools.as_ref());
        picked.is_none_or(|picked| picked.iter().any(|it| it == own))
    }

    /// Whether `want` is granted in so many words.
    pub(crate) fn meets(&self, want: &Want) -> bool {
        fn lists<'a, T: ToString + 'a>(
            grants: impl IntoIterator<Item = &'a T>,
            text: &str,
        ) -> bool {
            grants.into_iter().any(|grant| grant.to_string() == text)
        }
        match want {
            Want::Read(path) => lists(self.read.iter().chain(&self.write), path),
            Want::Write(path) => lists(&self.write, path),
            Want::Http(grant) => lists(&self.http, grant),
            Want::Secret(origin) => lists(self.secrets.iter().map(|secret| &secret.origin), origin),
            Want::Env(name) => self.guest_env().iter().any(|(set, _)| set == name),
            Want::State => self.state,
            _ => false,
        }
    }

    /// A line for each grant, worded as wants are.
    pub(crate) fn summary(&self) -> Vec<String> {
        let paths = [("read", &self.read), ("write", &self.write), ("hide", &self.hide)];
        let paths = paths
            .into_iter()
            .flat_map(|(key, all)| all.iter().map(move |path| format!("{key} {path}")));
        let http = self.http.iter().map(|grant| format!("http {grant}"));
        let secrets =
            self.secrets.iter().map(|it| format!("secret {} from ${}", it.origin, it.env));
        let env = self.env.keys().map(|name| format!("env {name}"));
        let calls = self.calls.iter().map(|tool| format!("calls {tool}"));
        let exec = self.exec.iter().map(|grant| format!("exec {grant}"));
        let folders = self.exec_paths.iter().map(|path| format!("exec_paths {}", path.display()));
        let commands = calls.chain(exec).chain(folders);
        let flags = [
            ("state", self.state),
            ("trusted", self.trusted == Some(true)),
            ("isolation inline", self.isolation == Some(Isolation::Inline)),
        ];
        let flags = flags.into_iter().filter(|(_, set)| *set).map(|(key, _)| key.to_owned());
        paths.chain(http).chain(secrets).chain(commands).chain(env).chain(flags).collect()
    }

    /// The variables that the guest sees.
    pub(crate) fn guest_env(&self) -> Vec<(String, String)> {
        let mut env = self.env.clone();
        let stand_ins = self.secrets.iter().filter(|secret| self.has_placeholder(secret));
        env.extend(stand_ins.map(|secret| (secret.env.clone(), PLACEHOLDER.to_owned())));
        env.into_iter().collect()
    }

    /// An MCP server always gets one, since most will not start without their key.
    pub(super) fn has_placeholder(&self, secret: &SecretConfig) -> bool {
        secret.placeholder || self.mcp.is_some()
    }
}

/// One entry of `plugins.NAME.secrets`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SecretConfig {
    /// The host's variable that holds the value.
    pub env: String,
    /// The only origin that gets it.
    pub origin: Origin,
    /// The header that carries it.
    #[serde(default = "authorization")]
    pub header: String,
    /// The header's value, with `{}` for the secret.
    #[serde(default = "bare")]
    pub format: String,
    /// Whether the guest finds a stand-in under the variable's name.
    #[serde(default)]
    pub placeholder: bool,
}

fn authorization() -> String {
    "Authorization".to_owned()
}

fn bare() -> String {
    "{}".to_owned()
}

impl SecretConfig {
    /// The credential of `plugin`, read from the host's environment.
    pub(crate) fn read(&self, plugin: &str) -> anyhow::Result<Secret> {
        let variable = &self.env;
        let value = std::env::var(variable).ok().filter(|value| !value.trim().is_empty());
        let value = value.ok_or_else(|| {
            usage(format!("the plugin `{plugin}` needs a secret; set the variable {variable}"))
        })?;
        self.secret(value).map_err(|error| usage(format!("{variable}: {error}")))
    }

    /// The credential, given the variable's `value`.
    pub(crate) fn secret(&self, value: String) -> Result<Secret, SecretError> {
        Secret::new(self.origin.clone(), &self.header, &self.format, value)
    }
}

/// One entry of `tools`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolConfig {
    /// The name that the tool is offered under, prefix included.
    pub name: String,
    /// `false` removes the tool.
    #[serde(default, deserialize_with = "stated")]
    #[schemars(with = "bool")]
    pub enabled: Option<bool>,
    /// How long one call may take.
    pub timeout_seconds: Option<f64>,
    /// Whether every call asks first.
    #[serde(default, deserialize_with = "stated")]
    #[schemars(with = "bool")]
    pub requires_human_approval: Option<bool>,
    /// What the model is told, in place of the plugin's own words.
    pub description: Option<String>,
    /// Whether the same call, made again, may give a new result.
    #[serde(default)]
    pub polled: bool,
    /// How long a result may be served again.
    pub cache_seconds: Option<u64>,
}

/// Refuses a switch with nothing after it, which would otherwise pass as the looser default.
fn stated<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<bool>, D::Error> {
    bool::deserialize(deserializer).map(Some)
}
