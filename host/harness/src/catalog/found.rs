//! One plugin that the workspace has or had, and whether it may run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use paddock_sandbox::runtime::{Isolation, LoadError, Manifest, Sandbox, Source};
use paddock_store::hash_of;
use serde_json::{Value, json};

use super::names::offered_name;
use crate::config::Config;
use crate::lock::{Pin, own_name};
use crate::mcp::Server;
use crate::rust_tool::{RUST_PLUGIN, RustTools};
use crate::text::counted;
use crate::workspace::Workspace;

/// A standard plugin that is on, a file in `plugins/`, an MCP server, or a pin whose file has gone.
#[derive(Debug)]
pub struct Found {
    /// Its standard name or file stem.
    pub name: String,
    /// Where its bytes are.
    pub place: Place,
    /// What they turned out to be.
    pub content: Content,
    /// Its entry in the lock.
    pub pin: Option<Pin>,
    /// The tools that its MCP server last listed differently from that.
    pub(super) changed: BTreeSet<String>,
}

/// Where a plugin's bytes are.
#[derive(Clone, Debug)]
pub enum Place {
    /// In the binary.
    Standard(&'static [u8]),
    /// On the disk.
    File(PathBuf),
    /// Nowhere: it is the embedder's own code.
    Rust(RustTools),
    /// With the MCP server that its entry in the config names.
    Server,
}

/// What is in a [`Place`].
#[derive(Debug)]
pub enum Content {
    /// A plugin.
    Plugin(Described),
    /// Something that cannot be used, and why.
    Broken(String),
    /// Nothing.
    Missing,
}

/// A plugin's identity and its own account of itself.
#[derive(Clone, Debug)]
pub struct Described {
    /// The SHA-256 of its bytes, or of an MCP server's tools.
    pub digest: String,
    /// Its tools, wants and imports.
    pub manifest: Manifest,
}

impl Described {
    /// Asks `source` to describe itself, with no access, unless the answer is cached.
    pub async fn of(
        name: &str,
        source: &Source,
        sandbox: &Sandbox,
        workspace: &Workspace,
    ) -> Result<Self, LoadError> {
        let manifest = match sandbox.cached_manifest(source.digest()) {
            Some(manifest) => manifest,
            None => {
                let _progress =
                    workspace.reporter().begin(&format!("compiling {name} (first use only)"), None);
                sandbox.load(source).await?.manifest().clone()
            }
        };
        Ok(Self { digest: source.digest().to_owned(), manifest })
    }

    /// An MCP server that has the tools of `manifest`.
    pub(crate) fn of_server(manifest: Manifest) -> Self {
        Self { digest: hash_of(json!(manifest.tools)), manifest }
    }

    /// The pin that would accept it as the plugin `name`.
    pub fn pin(&self, name: &str) -> Pin {
        Pin::new(name, &self.digest, &self.manifest)
    }
}

impl Place {
    /// Describes the plugin that is here now.
    pub async fn describe(
        &self,
        name: &str,
        sandbox: &Sandbox,
        workspace: &Workspace,
    ) -> Result<Described, LoadError> {
        let inline = sandbox.with_isolation(Isolation::Inline);
        let sandbox = if matches!(self, Self::Standard(_)) { &inline } else { sandbox };
        let Self::Server = self else {
            return Described::of(name, &self.source()?, sandbox, workspace).await;
        };
        let _progress = workspace.reporter().begin(&format!("asking {name} for its tools"), None);
        let listed = async { anyhow::Ok(Server::new(workspace, name)?.tools().await?) }.await;
        listed.map(Described::of_server).map_err(|error| LoadError::Server(format!("{error:#}")))
    }

    /// Reads and hashes the bytes.
    pub(crate) fn source(&self) -> Result<Source, LoadError> {
        match self {
            Self::Standard(code) => Source::new(*code),
            Self::File(path) => Source::read(path),
            Self::Rust(_) | Self::Server => {
                Err(LoadError::Invalid("it is no component".to_owned()))
            }
        }
    }
}

impl Found {
    pub(super) fn new(name: &str, place: Place, content: Content) -> Self {
        Self { name: name.to_owned(), place, content, pin: None, changed: BTreeSet::new() }
    }

    /// The embedder's tools, as one plugin. Its digest covers what they say of themselves.
    pub(super) fn of_rust_tools(tools: &RustTools) -> Result<Self, LoadError> {
        let manifest = Manifest::with_tools(tools.iter().map(|tool| tool.info.clone()).collect())?;
        let described = Described { digest: hash_of(json!(manifest.tools)), manifest };
        Ok(Self::new(RUST_PLUGIN, Place::Rust(tools.clone()), Content::Plugin(described)))
    }

    /// Whether it is part of the binary, and so needs no pin.
    pub(super) fn is_built_in(&self) -> bool {
        matches!(self.place, Place::Standard(_) | Place::Rust(_))
    }

    /// Whether it is one of Paddock's own.
    pub(crate) fn is_standard(&self) -> bool {
        matches!(self.place, Place::Standard(_))
    }

    /// What it says of itself, accepted or not.
    pub fn described(&self) -> Option<&Described> {
        match &self.content {
            Content::Plugin(described) => Some(described),
            Content::Broken(_) | Content::Missing => None,
        }
    }

    /// What it says of itself, if it may run.
    pub(crate) fn accepted(&self) -> Option<&Described> {
        self.described().filter(|Described { digest, manifest }| {
            self.is_built_in()
                || self.pin.as_ref().is_some_and(|pin| pin.admits(&self.name, digest, manifest))
        })
    }

    /// The schema of its tool `own`, if it may run.
    pub(super) fn accepted_schema(&self, own: &str) -> Option<&Value> {
        let manifest = &self.accepted()?.manifest;
        let tool =
            manifest.tools.iter().find(|tool| own_name(&self.name, manifest, tool) == own)?;
        Some(&tool.input_schema)
    }

    /// Why it may not run, and the cure.
    pub fn trouble(&self) -> Option<String> {
        let name = &self.name;
        let file = match self.place {
            Place::Server => format!("the MCP server `{name}`"),
            _ => format!("plugins/{name}.wasm"),
        };
        Some(match &self.content {
            _ if self.accepted().is_some() => return None,
            Content::Broken(why) if self.is_standard() => {
                format!("the standard plugin `{name}` is skipped: {why}")
            }
            Content::Broken(why) => format!("{file} is skipped: {why}"),
            Content::Plugin(_) if self.pin.as_ref().is_some_and(|pin| pin.signer.is_some()) => {
                format!(
                    "{file} is not the signed file that was pinned, so its tools are withheld; add a \
                 signed one with `paddock plugin add SOURCE --name {name} --replace`"
                )
            }
            Content::Plugin(_) => format!(
                "{file} has changed since it was pinned, so its tools are withheld; review it with \
                 `paddock plugin inspect {name}`, then run `paddock plugin accept {name}`"
            ),
            Content::Missing => format!(
                "{file} is pinned but missing; put it back, or run `paddock plugin remove {name}`"
            ),
        })
    }

    /// Why some tools of its MCP server are withheld, and the cure.
    pub(super) fn changes(&self) -> Option<String> {
        (!self.changed.is_empty()).then(|| changed_tools(&self.name, &self.changed))
    }

    /// The own names of the tools in its file.
    pub(super) fn described_tools(&self) -> impl Iterator<Item = &str> {
        self.described().into_iter().flat_map(|Described { manifest, .. }| {
            manifest.tools.iter().map(|tool| own_name(&self.name, manifest, tool))
        })
    }

    /// The tools in its file or its pin: the name that each is offered under, and its own.
    pub fn tool_names(&self, config: &Config) -> BTreeMap<String, &str> {
        let pinned = self.pin.iter().flat_map(|pin| pin.tools.keys().map(String::as_str));
        let own_names =
            self.described_tools().chain(pinned).filter(|own| config.plugin(&self.name).picks(own));
        own_names.map(|own| (offered_name(config, &self.name, own), own)).collect()
    }
}

/// Says that the server `name` no longer lists `tools` as they were pinned.
pub(super) fn changed_tools(name: &str, tools: &BTreeSet<String>) -> String {
    // A new name is the server's own text, which nobody has seen yet.
    format!(
        "the MCP server `{name}` has changed, added or removed {} since it was pinned, and those are \
         withheld; `paddock plugin accept {name}` shows the difference",
        counted(tools.len(), "tool")
    )
}
