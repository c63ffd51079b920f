//! A tool as the config has shaped it.

use std::sync::Arc;
use std::time::Duration;

use paddock_agent::tool::{Signature, SignatureError, mend_name};
use paddock_sandbox::runtime::ToolInfo;

use super::Installed;
use crate::config::{Config, Switch, ToolConfig};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A tool on offer.
#[derive(Clone, Debug)]
pub(crate) struct Tool {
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
    pub(crate) fn name(&self) -> &str {
        &self.signature.spec().name
    }
}

/// What `tools` says of one tool.
pub(super) struct Settings<'a> {
    name: &'a str,
    entry: Option<&'a ToolConfig>,
    /// The entry for its name without the prefix. Only restrictions are taken from it, so that
    /// a prefix cannot lift them.
    bare: Option<&'a ToolConfig>,
    offered_unlisted: bool,
}

impl<'a> Settings<'a> {
    pub(super) fn new(config: &'a Config, name: &'a str, own: &str) -> Self {
        let (entry, bare) = (config.tool(name), config.tool(&mend_name(own)));
        Self { name, entry, bare, offered_unlisted: config.unlisted_tools == Switch::On }
    }

    /// Why the config keeps the tool back.
    pub(super) fn disabled(&self) -> Option<String> {
        let name = self.name;
        match self.entries().find(|entry| entry.enabled.is_some()) {
            Some(ToolConfig { enabled: Some(false), name: listed, .. }) => {
                Some(format!("`{name}` is disabled: `{listed}` has `enabled: false` under `tools`"))
            }
            _ if self.entry.is_none() && !self.offered_unlisted => {
                Some(format!("`{name}` is not listed under `tools`, and `unlisted_tools` is off"))
            }
            _ => None,
        }
    }

    pub(super) fn requires_approval(&self) -> bool {
        self.entries().find_map(|entry| entry.requires_human_approval).unwrap_or(false)
    }

    fn entries(&self) -> impl Iterator<Item = &'a ToolConfig> {
        self.entry.into_iter().chain(self.bare)
    }

    pub(super) fn apply(
        &self,
        info: &ToolInfo,
        plugin: &Arc<Installed>,
    ) -> Result<Tool, SignatureError> {
        let description = self.entry.and_then(|entry| entry.description.as_deref());
        let description = description.unwrap_or(&info.description);
        let timeout = self.entry.and_then(|entry| entry.timeout_seconds);
        let cache_seconds = self.entry.and_then(|entry| entry.cache_seconds);
        Ok(Tool {
            signature: Signature::new(self.name, description, info.input_schema.clone())?,
            export: info.name.clone(),
            plugin: Arc::clone(plugin),
            read_only: info.read_only,
            timeout: timeout.map_or(DEFAULT_TIMEOUT, Duration::from_secs_f64),
            polled: self.entry.is_some_and(|entry| entry.polled),
            cache_for: cache_seconds.filter(|&seconds| seconds > 0).map(Duration::from_secs),
        })
    }
}
