//! A plugin that may run, with all that its calls need.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use paddock_sandbox::Limits;
use paddock_sandbox::exec::Programs;
use paddock_sandbox::files::Tree;
use paddock_sandbox::net::Secret;
use paddock_sandbox::runtime::{Isolation, Plugin, Sandbox};
use paddock_store::hash_of;
use serde_json::json;
use tokio::sync::OnceCell;

use super::found::{Found, Place};
use super::standard::SHELL;
use crate::config::SecretConfig;
use crate::exec;
use crate::mcp::Server;
use crate::rust_tool::RustTool;
use crate::workspace::Workspace;

/// One accepted version of a plugin. It outlives a reload, so a call under way keeps its version.
#[derive(Clone)]
pub struct Installed {
    /// Its standard name or file stem.
    pub name: String,
    /// The SHA-256 of the only bytes that [`Self::code`] gives. That of an MCP server covers its
    /// tools and its command or URL, so that no approval passes to another server.
    pub digest: String,
    /// The quotas of each call.
    pub limits: Limits,
    /// The files, with `/.state` if it has one.
    pub tree: Tree,
    /// The variables that it sees, placeholders included.
    pub env: Vec<(String, String)>,
    /// The native programs that it may start.
    pub(crate) programs: Option<Programs>,
    /// The MCP server that it is.
    pub server: Option<Arc<Server>>,
    secrets: Vec<SecretConfig>,
    place: Place,
    sandbox: Sandbox,
    code: OnceCell<Plugin>,
}

impl Installed {
    pub(super) fn new(
        found: &Found,
        digest: &str,
        workspace: &Workspace,
        tree: &Tree,
        sandbox: &Sandbox,
    ) -> Result<Self> {
        let entry = workspace.config.plugin(&found.name);
        let programs = (!entry.exec.is_empty()).then(|| exec::programs(workspace, &found.name));
        let server = entry.mcp.as_ref().map(|_| Server::new(workspace, &found.name));
        let with_address =
            entry.mcp.as_ref().map(|it| hash_of(json!([digest, it.command, it.url])));
        Ok(Self {
            programs: programs.transpose()?,
            server: server.transpose()?.map(Arc::new),
            name: found.name.clone(),
            digest: with_address.unwrap_or_else(|| digest.to_owned()),
            limits: entry.limits,
            tree: tree_of(&found.name, workspace, tree),
            env: entry.guest_env(),
            secrets: entry.secrets.clone(),
            place: found.place.clone(),
            sandbox: sandbox.with_isolation(entry.isolation(found.is_standard())),
            code: OnceCell::new(),
        })
    }

    /// Its tool `export`, if that is written in Rust.
    pub(crate) fn rust_tool(&self, export: &str) -> Option<&RustTool> {
        let Place::Rust(tools) = &self.place else { return None };
        tools.iter().find(|tool| tool.info.name == export)
    }

    /// Whether it is one of the plugins inside the binary.
    pub fn is_standard(&self) -> bool {
        matches!(self.place, Place::Standard(_))
    }

    /// Where its code runs. `None` if it is no component.
    pub fn isolation(&self) -> Option<Isolation> {
        matches!(self.place, Place::Standard(_) | Place::File(_)).then(|| self.sandbox.isolation())
    }

    /// Starts the worker that its first call would otherwise wait for.
    pub(crate) fn start_ahead(&self) {
        if self.isolation().is_some() && !self.code.initialized() {
            self.sandbox.start_ahead();
        }
    }

    /// Whether it is the standard shell.
    pub(crate) fn is_shell(&self) -> bool {
        self.is_standard() && self.name == SHELL
    }

    /// Whether its native programs can be found and confined. `None` if it has none.
    pub async fn check_programs(&self) -> Option<Result<(), String>> {
        Some(paddock_sandbox::exec::check(self.programs.as_ref()?, &self.tree).await)
    }

    /// The compiled plugin, loaded on first use.
    pub async fn code(&self) -> Result<Plugin> {
        let code = self.code.get_or_try_init(|| self.load()).await;
        code.cloned().with_context(|| format!("cannot load the plugin `{}`", self.name))
    }

    async fn load(&self) -> Result<Plugin> {
        if let Some(plugin) = self.sandbox.load_cached(&self.digest).await {
            return Ok(plugin);
        }
        let source = self.place.source()?;
        ensure!(source.digest() == self.digest, "its file has changed since it was checked");
        Ok(self.sandbox.load(&source).await?)
    }

    /// Its credentials, read from the host's environment.
    pub fn secrets(&self) -> Result<Vec<Secret>> {
        self.secrets.iter().map(|secret| secret.read(&self.name)).collect()
    }
}

/// `tree`, with the `/.state` of `plugin` if it has one.
pub(super) fn tree_of(plugin: &str, workspace: &Workspace, tree: &Tree) -> Tree {
    let entry = workspace.config.plugin(plugin);
    match entry.state {
        true => {
            tree.with_state(workspace.state_folder(plugin)).with_state_limit(entry.limits.state_mb)
        }
        false => tree.clone(),
    }
}

impl fmt::Debug for Installed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Installed");
        fields.field("name", &self.name).field("digest", &self.digest).finish_non_exhaustive()
    }
}
