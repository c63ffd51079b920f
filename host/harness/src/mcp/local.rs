//! A server with a `command`.

use std::sync::Arc;

use anyhow::Result;
use paddock_sandbox::files::Tree;
use paddock_sandbox::mcp::Local;
use paddock_sandbox::runtime::Manifest;

use super::idle::IdleGuard;
use super::installation::{Installation, install_advice};
use crate::config::McpServerConfig;
use crate::exec;
use crate::workspace::Workspace;

/// A program, confined to its entry's grants.
pub struct LocalServer {
    pub(crate) program: Local,
    /// Whether one process serves a whole run.
    pub(crate) keep: bool,
    /// Whether its `exec_paths` show it more than the packages that it is made of.
    pub(crate) reads_host_files: bool,
    /// Why it cannot work as it is written.
    flaw: Option<String>,
    tree: Tree,
    guard: Arc<IdleGuard>,
}

impl LocalServer {
    pub(super) fn new(workspace: &Workspace, name: &str, config: &McpServerConfig) -> Result<Self> {
        let entry = workspace.config.plugin(name);
        let mut programs = exec::programs(workspace, name)?;
        programs.has_files = !entry.read.is_empty() || !entry.write.is_empty();
        let argv = exec::expand_command(&config.command);
        let packages = Installation::of(&argv, &programs.search_path, &workspace.root).packages;
        let reads_host_files = programs.paths.iter().any(|path| !packages.contains(path));
        // Otherwise `git status` rewrites the index, which no plugin may.
        let mut env = vec![("GIT_OPTIONAL_LOCKS".to_owned(), "0".to_owned())];
        env.extend(entry.guest_env());
        Ok(Self {
            flaw: install_advice(&argv),
            program: Local::new(argv, env, programs, entry.limits),
            keep: config.keep,
            reads_host_files,
            tree: workspace.tree()?,
            guard: IdleGuard::new(&workspace.config, name).into(),
        })
    }

    pub(super) async fn tools(&self) -> Result<Manifest, String> {
        self.flaw.clone().map_or(Ok(()), Err)?;
        self.program.tools(self.tree.clone(), self.guard.clone()).await
    }

    /// Starts the process of a next call that finds the files as in `tree`.
    pub(crate) fn start_ahead(&self, tree: Tree) {
        if !self.keep {
            self.program.start_ahead(tree, self.guard.clone());
        }
    }
}
