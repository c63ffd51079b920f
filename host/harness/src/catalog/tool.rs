//! A tool as the config has shaped it.

use std::sync::Arc;
use std::time::Duration;

use paddock_agent::tool::{Signature, SignatureError, normalize_name};
use paddock_sandbox::runtime::ToolInfo;

use super::claims::Claims;
use super::installed::Installed;
use super::standard::shell_commands;
use crate::config::{Config, PluginConfig, Switch, ToolConfig};
use crate::mcp::Server;
use crate::rust_tool::RustTool;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// Long enough for a build.
const DEFAULT_EXEC_TIMEOUT: Duration = Duration::from_secs(600);

/// A tool on offer.
#[derive(Clone, Debug)]
pub struct Tool {
    /// Its name, description and schema, as the model and the rules know them.
    pub signature: Signature,
    /// The plugin's own name for it.
    pub export: String,
    /// Where it lives.
    pub plugin: Arc<Installed>,
    /// Whether it is held to reading.
    pub read_only: bool,
    /// How long one call may take.
    pub timeout: Duration,
    /// Whether the same call, made again, may give a new result.
    pub polled: bool,
    /// How long a result may be served again.
    pub cache_for: Option<Duration>,
}

impl Tool {
    /// The name that it is offered under.
    pub fn name(&self) -> &str {
        &self.signature.spec().name
    }

    /// Whether it may have effects that no sandbox shows beforehand.
    pub(crate) fn acts_unseen(&self) -> bool {
        self.in_rust().is_some() && !self.read_only
            || matches!(self.plugin.server.as_deref(), Some(Server::Remote(_)))
    }

    /// Its code, if that is the embedder's own.
    pub(crate) fn in_rust(&self) -> Option<&RustTool> {
        self.plugin.rust_tool(&self.export)
    }
}

/// What `tools` says of one tool.
///
/// The entry for its name without the prefix counts too, so that a prefix lifts no restriction.
/// If another tool has that name, only the restrictions count.
pub(super) struct Settings<'a> {
    name: &'a str,
    /// The most specific first.
    restricting: [Option<&'a ToolConfig>; 2],
    shaping: [Option<&'a ToolConfig>; 2],
    unlisted: Switch,
}

impl<'a> Settings<'a> {
    pub(super) fn new(config: &'a Config, claims: &Claims, name: &'a str, own: &str) -> Self {
        let (exact, bare) = (config.tool(name), config.tool(&normalize_name(own)));
        Self {
            name,
            restricting: [exact, bare],
            shaping: [exact, bare.filter(|entry| !claims.is_claimed(&entry.name))],
            unlisted: config.unlisted_tools,
        }
    }

    /// Why the config keeps the tool back.
    pub(super) fn disabled(&self) -> Option<String> {
        let name = self.name;
        match self.restricting.iter().flatten().find(|entry| entry.enabled.is_some()) {
            Some(ToolConfig { enabled: Some(false), name: listed, .. }) => {
                Some(format!("`{name}` is disabled: `{listed}` has `enabled: false` under `tools`"))
            }
            _ if self.unlisted == Switch::Off && self.setting(Some).is_none() => {
                Some(format!("`{name}` is not listed under `tools`, and `unlisted_tools` is off"))
            }
            _ => None,
        }
    }

    /// The config's `requires_human_approval`, if it sets one.
    pub(super) fn requires_approval(&self) -> Option<bool> {
        self.restricting.iter().flatten().find_map(|entry| entry.requires_human_approval)
    }

    fn setting<T>(&self, read: impl Fn(&'a ToolConfig) -> Option<T>) -> Option<T> {
        self.shaping.into_iter().flatten().find_map(read)
    }

    pub(super) fn apply(
        &self,
        info: &ToolInfo,
        plugin: &Arc<Installed>,
        grants: &PluginConfig,
    ) -> Result<Tool, SignatureError> {
        let description = self.setting(|entry| entry.description.as_ref());
        let description = &description.cloned().unwrap_or_else(|| match plugin.is_shell() {
            true => info.description.clone() + &shell_commands(grants),
            false => info.description.clone(),
        });
        let usual = if grants.exec.is_empty() { DEFAULT_TIMEOUT } else { DEFAULT_EXEC_TIMEOUT };
        let timeout = self.setting(|entry| entry.timeout_seconds);
        // What a kept server holds in memory changes unseen.
        let is_kept = grants.mcp.as_ref().is_some_and(|server| server.keep);
        let polled = is_kept || self.setting(|entry| entry.polled.then_some(())).is_some();
        let cache_seconds = self.setting(|entry| entry.cache_seconds);
        Ok(Tool {
            signature: Signature::new(self.name, description, info.input_schema.clone())?,
            export: info.name.clone(),
            plugin: Arc::clone(plugin),
            read_only: info.read_only,
            timeout: timeout.map_or(usual, Duration::from_secs_f64),
            polled,
            cache_for: cache_seconds
                .filter(|&seconds| seconds > 0 && !polled)
                .map(Duration::from_secs),
        })
    }
}
