//! All that a person needs to judge one plugin.

use std::fmt;

use paddock_sandbox::runtime::Skipped;
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::tool::synopsis;
use crate::catalog::{Described, offered_name};
use crate::config::Config;
use crate::lock::{Pin, own_name};
use crate::text::{inert_block, inert_line};

/// How a plugin stands with the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PluginStatus {
    /// Part of the binary.
    Standard,
    /// The accepted version.
    Pinned,
    /// The lock does not know it.
    Unpinned,
    /// Not the accepted version.
    Changed,
    /// It does not load.
    Broken,
    /// Its file has gone.
    Missing,
}

impl PluginStatus {
    /// The status of a dropped-in plugin that loads.
    pub fn of(name: &str, described: &Described, pin: Option<&Pin>) -> Self {
        match pin {
            Some(pin) if pin.admits(name, &described.digest, &described.manifest) => Self::Pinned,
            Some(_) => Self::Changed,
            None => Self::Unpinned,
        }
    }

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Standard => "standard",
            Self::Pinned => "pinned",
            Self::Unpinned => "unpinned",
            Self::Changed => "changed",
            Self::Broken => "broken",
            Self::Missing => "missing",
        }
    }
}

/// Its `Display` is inert.
#[derive(Debug, Serialize)]
pub struct PluginReport<'a> {
    name: &'a str,
    pub status: PluginStatus,
    version: &'a str,
    description: &'a str,
    sha256: &'a str,
    /// Whose signature on these bytes was checked.
    pub signer: Option<String>,
    tools: Vec<ToolRow<'a>>,
    skipped: &'a [Skipped],
    imports: &'a [String],
    pub wants: Vec<WantRow>,
    pub grants: Vec<String>,
    pub changes: Vec<String>,
    #[serde(skip)]
    is_server: bool,
}

#[derive(Debug, Serialize)]
struct ToolRow<'a> {
    name: String,
    description: &'a str,
    input_schema: &'a Value,
    read_only: bool,
}

#[derive(Debug, Serialize, ToSchema)]
#[schema(as = Want)]
pub struct WantRow {
    want: String,
    granted: bool,
}

impl<'a> PluginReport<'a> {
    pub fn new(
        name: &'a str,
        described: &'a Described,
        pin: Option<&Pin>,
        config: &Config,
    ) -> Self {
        let Described { digest, manifest } = described;
        let entry = config.plugin(name);
        let tools =
            manifest.tools.iter().filter(|tool| entry.picks(&tool.name)).map(|tool| ToolRow {
                name: offered_name(config, name, own_name(name, manifest, tool)),
                description: &tool.description,
                input_schema: &tool.input_schema,
                read_only: tool.read_only,
            });
        let wants = manifest.wants.iter();
        Self {
            name,
            status: PluginStatus::of(name, described, pin),
            version: &manifest.version,
            description: &manifest.description,
            sha256: digest,
            signer: pin.and_then(|pin| pin.signer_of(digest)),
            tools: tools.collect(),
            skipped: &manifest.skipped,
            imports: &manifest.imports,
            wants: wants
                .map(|want| WantRow { want: want.to_string(), granted: entry.meets(want) })
                .collect(),
            grants: entry.summary(),
            is_server: entry.mcp.is_some(),
            changes: pin.map(|pin| pin.changes(name, digest, manifest)).unwrap_or_default(),
        }
    }
}

impl fmt::Display for WantRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The verdict comes first, where no text of the plugin's can pose as it.
        let verdict = if self.granted { "granted" } else { "not granted" };
        write!(f, "[{verdict}] {}", self.want)
    }
}

impl fmt::Display for PluginReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = format!("{} [{}] {}", self.name, self.status.word(), self.version);
        writeln!(f, "{}", inert_line(title.trim_end()))?;
        writeln!(f, "{}sha256:{}", inert_block(self.description, 4), self.sha256)?;
        self.signer.iter().try_for_each(|signer| writeln!(f, "signed by {signer}"))?;
        writeln!(f, "\nTools")?;
        for tool in &self.tools {
            let access = if tool.read_only { "[read-only] " } else { "" };
            writeln!(f, "  {access}{}", inert_line(&synopsis(&tool.name, tool.input_schema)))?;
            f.write_str(&inert_block(tool.description, 6))?;
        }
        let skipped =
            self.skipped.iter().map(|skipped| format!("{}: {}", skipped.name, skipped.reason));
        section(f, if self.is_server { "Skipped tools" } else { "Skipped functions" }, skipped)?;
        section(f, "Imports", self.imports)?;
        section(f, "Wants", &self.wants)?;
        let none = self.grants.is_empty().then_some("none");
        section(f, "Grants", self.grants.iter().map(String::as_str).chain(none))?;
        section(f, "Changes since it was pinned", &self.changes)
    }
}

fn section(
    f: &mut fmt::Formatter<'_>,
    heading: &str,
    lines: impl IntoIterator<Item = impl ToString>,
) -> fmt::Result {
    let mut lines = lines.into_iter().peekable();
    if lines.peek().is_some() {
        writeln!(f, "\n{heading}")?;
    }
    lines.try_for_each(|line| writeln!(f, "  {}", inert_line(&line.to_string())))
}
