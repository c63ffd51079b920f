//! A plugin in a list.

use std::fmt;

use paddock_sandbox::runtime::Isolation;
use serde::Serialize;
use utoipa::ToSchema;

use super::plugin::{PluginReport, PluginStatus, WantRow};
use crate::catalog::{Content, Found, Place, Survey};
use crate::config::Config;
use crate::text::inert_line;

/// Its `Display` is inert.
#[derive(Debug, Serialize, ToSchema)]
pub struct PluginLine<'a> {
    name: &'a str,
    status: PluginStatus,
    version: Option<&'a str>,
    description: Option<&'a str>,
    sha256: Option<&'a str>,
    /// Whose signature on it was checked.
    signer: Option<String>,
    /// Where its code runs: `process` or `inline`. Null for an MCP server.
    #[schema(value_type = Option<String>)]
    isolation: Option<Isolation>,
    /// Set if it is an MCP server.
    mcp: Option<McpServer>,
    pub tools: Vec<String>,
    wants: Vec<WantRow>,
    grants: Vec<String>,
    problems: Vec<String>,
}

/// Its arguments, and the rest of its URL, may hold a key.
#[derive(Debug, Serialize, ToSchema)]
struct McpServer {
    /// That of a local server.
    program: Option<String>,
    /// That of a remote server.
    origin: Option<String>,
}

impl<'a> PluginLine<'a> {
    pub fn new(found: &'a Found, survey: &Survey, config: &Config) -> Self {
        let Found { name, pin, .. } = found;
        let (described, entry) = (found.described(), config.plugin(name));
        let mcp = entry.mcp.as_ref().map(|server| McpServer {
            program: server.command.first().cloned(),
            origin: server.url.as_ref().map(|url| url.origin().ascii_serialization()),
        });
        let is_wasm = matches!(found.place, Place::Standard(_) | Place::File(_));
        Self {
            name,
            status: match &found.content {
                Content::Plugin(_) if found.is_standard() => PluginStatus::Standard,
                Content::Plugin(described) => PluginStatus::of(name, described, pin.as_ref()),
                Content::Broken(_) => PluginStatus::Broken,
                Content::Missing => PluginStatus::Missing,
            },
            version: described.map(|described| described.manifest.version.as_str()),
            description: described.map(|described| described.manifest.description.as_str()),
            sha256: described.map(|described| described.digest.as_str()),
            signer: described.zip(pin.as_ref()).and_then(|(it, pin)| pin.signer_of(&it.digest)),
            isolation: is_wasm.then(|| entry.isolation(found.is_standard())),
            mcp,
            tools: found.tool_names(config).into_keys().collect(),
            wants: described
                .map(|it| PluginReport::new(name, it, None, config).wants)
                .unwrap_or_default(),
            grants: entry.summary(),
            problems: survey.troubles(config, found),
        }
    }
}

impl fmt::Display for PluginLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title =
            format!("{} [{}] {}", self.name, self.status.word(), self.version.unwrap_or(""));
        writeln!(f, "{}", inert_line(title.trim_end()))?;
        let mut line = |label: &str, text: &str| writeln!(f, "  {label:8}{}", inert_line(text));
        if !self.tools.is_empty() {
            line("tools", &self.tools.join(", "))?;
        }
        self.signer.iter().try_for_each(|signer| line("signer", signer))?;
        self.wants.iter().try_for_each(|want| line("wants", &want.to_string()))?;
        self.grants.iter().try_for_each(|grant| line("grant", grant))?;
        self.problems.iter().try_for_each(|problem| line("problem", problem))
    }
}
