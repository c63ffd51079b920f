//! `paddock.yaml`: its keys, how it is read and checked, and how it is edited in place.

mod check;
mod document;
mod edit;
mod examples;
mod mcp_server;
mod mistake;
mod outline;
mod plugin;
mod rag;
mod schema;
mod sections;
mod serve;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use paddock_agent::Validator;
use paddock_agent::model::ModelConfig;
use paddock_policy::{PathPattern, Rule};
use paddock_store::StoreUrl;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

pub(crate) use self::document::Document;
pub use self::document::read_yaml;
pub(crate) use self::edit::EditError;
pub(crate) use self::edit::block;
pub(crate) use self::mcp_server::{McpServerConfig, OAuthConfig};
pub use self::mistake::did_you_mean;
pub(crate) use self::outline::Problem;
pub use self::outline::Step;
pub(crate) use self::plugin::PluginConfig;
pub(crate) use self::plugin::SecretConfig;
pub(crate) use self::plugin::ToolConfig;
pub use self::rag::RagConfig;
pub use self::schema::schema;
pub use self::sections::*;
pub use self::serve::ServeConfig;
pub use self::serve::WebhookConfig;

/// Everything that the operator can set. Paths are relative to the workspace.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// A name for people.
    pub project: Option<String>,
    /// The model and its fallbacks.
    #[serde(deserialize_with = "or_default")]
    pub model: ModelConfig,
    /// What a request to the model may hold.
    #[serde(deserialize_with = "or_default")]
    pub context: ContextConfig,
    /// Where conversations are kept.
    #[serde(deserialize_with = "or_default")]
    pub memory: MemoryConfig,
    /// A PostgreSQL URL, to keep runs there rather than in `.paddock/store.db`.
    pub store: Option<StoreUrl>,
    /// What ends a run.
    #[serde(deserialize_with = "or_default")]
    pub r#loop: LoopConfig,
    /// Logs.
    #[serde(deserialize_with = "or_default")]
    pub observability: ObservabilityConfig,
    /// Paths that no plugin sees.
    #[serde(deserialize_with = "or_default")]
    pub hide: Vec<PathPattern>,
    /// Paths whose reading does not make a run private.
    #[serde(deserialize_with = "or_default")]
    pub public: Vec<PathPattern>,
    /// Outside folders, by the name that guests know them by.
    #[serde(deserialize_with = "or_default")]
    pub mounts: BTreeMap<String, PathBuf>,
    /// Whether a tool that `tools` does not name is offered.
    pub unlisted_tools: Switch,
    /// Whether a `.wasm` file runs only once `plugin add --key` has checked its signature.
    pub require_signatures: bool,
    /// Grants, by file stem or standard name, and MCP servers.
    #[serde(deserialize_with = "plugins")]
    pub plugins: BTreeMap<String, PluginConfig>,
    /// Settings of single tools.
    #[serde(deserialize_with = "or_default")]
    pub tools: Vec<ToolConfig>,
    /// What is allowed, asked about or denied within the grants.
    #[serde(deserialize_with = "or_default")]
    pub rules: Vec<Rule>,
    /// Tools that check arguments, results and answers.
    #[serde(deserialize_with = "or_default")]
    pub validators: Vec<Validator>,
    /// How asks reach a person.
    #[serde(deserialize_with = "or_default")]
    pub approvals: ApprovalsConfig,
    /// What `paddock mcp` assumes of its client.
    #[serde(deserialize_with = "or_default")]
    pub mcp: McpConfig,
    /// How `paddock serve` listens, what it refuses, and whom it tells.
    #[serde(deserialize_with = "or_default")]
    pub serve: ServeConfig,
}

impl Config {
    /// The entry under `plugins` for `name`, or one that grants nothing.
    pub fn plugin(&self, name: &str) -> &PluginConfig {
        static NO_GRANTS: LazyLock<PluginConfig> = LazyLock::new(PluginConfig::default);
        self.plugins.get(name).unwrap_or(&NO_GRANTS)
    }

    /// The entry under `tools` for the tool offered as `name`.
    pub fn tool(&self, name: &str) -> Option<&ToolConfig> {
        self.tools.iter().find(|tool| tool.name == name)
    }
}

/// Reads `null` as an empty section, which is how programs write one.
fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn plugins<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, PluginConfig>, D::Error> {
    let entries: BTreeMap<String, Option<PluginConfig>> = or_default(deserializer)?;
    Ok(entries.into_iter().map(|(name, entry)| (name, entry.unwrap_or_default())).collect())
}
