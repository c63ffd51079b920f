//! A plugin in a list.

use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

use super::plugin::{PluginReport, PluginStatus, WantRow};
use crate::catalog::{Content, Found, Survey};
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
    pub tools: Vec<String>,
    wants: Vec<WantRow>,
    grants: Vec<String>,
    problems: Vec<String>,
}

impl<'a> PluginLine<'a> {
    pub fn new(found: &'a Found, survey: &Survey, config: &Config) -> Self {
        let Found { name, pin, .. } = found;
        let described = found.described();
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
            tools: found.tool_names(config).into_keys().collect(),
            wants: described
                .map(|it| PluginReport::new(name, it, None, config).wants)
                .unwrap_or_default(),
            grants: config.plugin(name).summary(),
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
