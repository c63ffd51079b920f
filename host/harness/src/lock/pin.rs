//! What the lock remembers of one plugin, and how a later version differs from that.

use std::collections::{BTreeMap, BTreeSet};

use paddock_sandbox::runtime::{Kind, Manifest, ToolInfo, Want};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::Signer;

/// One accepted version of a plugin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The digest of the file, or of an MCP server's tools.
    pub sha256: String,
    /// The URL or reference that `plugin add` took it from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Whose signature `plugin add` found on it. Every later version needs theirs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signer: Option<Signer>,
    /// Whether it is of an MCP server. Its tools then have their schemas.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mcp: bool,
    /// The names, prefix included, that it keeps when another plugin has them too.
    pub holds: BTreeSet<String>,
    /// Its tools, by their own names.
    pub tools: BTreeMap<String, PinnedTool>,
    version: String,
    description: String,
    wants: BTreeSet<String>,
}

/// One tool of a [`Pin`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedTool {
    description: String,
    read_only: bool,
    schema_sha256: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    schema: Option<Value>,
}

impl Pin {
    /// Pins the plugin `name`, as yet holding no names.
    pub fn new(name: &str, digest: &str, manifest: &Manifest) -> Self {
        let mcp = manifest.kind == Kind::Mcp;
        let tool = |tool: &ToolInfo| {
            let schema = mcp.then(|| tool.input_schema.clone());
            (
                own_name(name, manifest, tool).to_owned(),
                PinnedTool { schema, ..PinnedTool::new(tool) },
            )
        };
        Self {
            sha256: digest.to_owned(),
            source: None,
            signer: None,
            mcp,
            holds: BTreeSet::new(),
            tools: manifest.tools.iter().map(tool).collect(),
            version: manifest.version.clone(),
            description: manifest.description.clone(),
            wants: manifest.wants.iter().map(Want::to_string).collect(),
        }
    }

    /// The tools of an MCP server, so that it need not be started to list them.
    pub(crate) fn server_manifest(&self) -> Option<Manifest> {
        let tool = |(name, tool): (&String, &PinnedTool)| {
            Some(ToolInfo::new(name.clone(), tool.description.clone(), tool.schema.clone()?, false))
        };
        self.mcp.then(|| Manifest::of_server(self.tools.iter().filter_map(tool)))
    }

    /// Who has signed the file with this `digest`, as far as is known.
    pub(crate) fn signer_of(&self, digest: &str) -> Option<String> {
        self.signer.as_ref().filter(|_| self.sha256 == digest).map(Signer::to_string)
    }

    /// Whether this is the accepted version. The names count too, since the same file could
    /// describe itself differently on another day.
    pub(crate) fn admits(&self, name: &str, digest: &str, manifest: &Manifest) -> bool {
        let names = manifest.tools.iter().map(|tool| own_name(name, manifest, tool));
        self.sha256 == digest && names.collect::<BTreeSet<_>>().into_iter().eq(self.tools.keys())
    }

    /// One line for each way in which `manifest` differs. The plugin's text in them is not inert.
    pub fn changes(&self, name: &str, digest: &str, manifest: &Manifest) -> Vec<String> {
        let new = Self::new(name, digest, manifest);
        let mut lines = Vec::new();
        compare("sha256", &self.sha256, &new.sha256, &mut lines);
        compare("version", &self.version, &new.version, &mut lines);
        compare("description", &self.description, &new.description, &mut lines);
        let gone = self.tools.keys().filter(|tool| !new.tools.contains_key(*tool));
        lines.extend(gone.map(|tool| format!("- tool {tool}")));
        for tool in &manifest.tools {
            let name = own_name(name, manifest, tool);
            match self.tools.get(name) {
                Some(old) => old.compare(name, tool, &mut lines),
                None => {
                    lines.push(format!("+ tool {name}: {}", tool.description));
                    lines.push(format!("+ schema of {name}: {}", tool.input_schema));
                }
            }
        }
        lines.extend(self.wants.difference(&new.wants).map(|want| format!("- wants {want}")));
        lines.extend(new.wants.difference(&self.wants).map(|want| format!("+ wants {want}")));
        lines
    }
}

impl PinnedTool {
    fn new(tool: &ToolInfo) -> Self {
        Self {
            description: tool.description.clone(),
            read_only: tool.read_only,
            schema_sha256: hex::encode(Sha256::digest(tool.input_schema.to_string())),
            schema: None,
        }
    }

    fn compare(&self, name: &str, tool: &ToolInfo, lines: &mut Vec<String>) {
        let new = Self::new(tool);
        compare(&format!("description of {name}"), &self.description, &new.description, lines);
        if self.read_only != new.read_only {
            let now = if new.read_only { "now" } else { "no longer" };
            lines.push(format!("~ {name} is {now} read-only"));
        }
        if self.schema_sha256 != new.schema_sha256
            && self.schema.as_ref() != Some(&tool.input_schema)
        {
            // In full, because the model reads a schema's descriptions too.
            lines.push(format!("~ schema of {name} is now: {}", tool.input_schema));
        }
    }
}

fn compare(what: &str, old: &str, new: &str, lines: &mut Vec<String>) {
    if old != new {
        lines.extend([format!("- {what}: {old}"), format!("+ {what}: {new}")]);
    }
}

/// A tool's name before any prefix. A command's one tool is named after its file.
pub(crate) fn own_name<'a>(plugin: &'a str, manifest: &Manifest, tool: &'a ToolInfo) -> &'a str {
    if manifest.is_command() { plugin } else { &tool.name }
}
