//! Setting a harness up.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Harness, Shared};
use crate::approval::Approver;
use crate::error::Error;
use crate::gate::Services;
use crate::reporter::Reporter;
use crate::rust_tool::RustTool;
use crate::workspace::{ConfigPath, Environment, Workspace};

/// Sets a [`Harness`] up. What its runs may do is up to the workspace's config.
#[derive(Default)]
#[must_use]
pub struct Builder {
    config: ConfigPath,
    environment: Environment,
    tools: Vec<RustTool>,
    approver: Option<Arc<dyn Approver>>,
}

impl Builder {
    /// Works in this folder, and not in the nearest one at or above the current folder that has a
    /// `paddock.yaml`. Without one there, the defaults apply.
    pub fn workspace(self, folder: impl Into<PathBuf>) -> Self {
        Self { config: ConfigPath::InFolder(folder.into()), ..self }
    }

    /// Uses this config, which must exist. Its folder is the workspace.
    pub fn config(self, file: impl Into<PathBuf>) -> Self {
        Self { config: ConfigPath::File(file.into()), ..self }
    }

    /// Offers a tool that is written in Rust.
    pub fn tool(mut self, tool: RustTool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Puts asks to `approver` as they come. Without one, a run that asks stops and waits.
    pub fn approver(self, approver: impl Approver + 'static) -> Self {
        Self { approver: Some(Arc::new(approver)), ..self }
    }

    /// Sends warnings and progress to `reporter`, and not to `tracing`.
    pub fn reporter(mut self, reporter: impl Reporter + 'static) -> Self {
        self.environment.reporter = Arc::new(reporter);
        self
    }

    /// Keeps compiled plugins in this folder, and not in the user's cache. Whoever can write to it
    /// can run code as this process.
    pub fn cache_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.environment.cache_dir = Some(folder.into());
        self
    }

    /// Reads the config, opens the store, and compiles any plugin that was never seen before.
    pub async fn open(self) -> Result<Harness, Error> {
        let workspace = Workspace::open(&self.config, self.environment.clone());
        self.open_on(workspace.map_err(Error::of_workspace)?).await.map_err(Error::of_workspace)
    }

    /// The same, for a front end that has read the config already.
    #[doc(hidden)]
    pub async fn open_on(self, workspace: Workspace) -> anyhow::Result<Harness> {
        let shared = Shared::new(workspace.sandbox()?, self.tools.into(), self.approver);
        let services = Services::open(shared.load_catalog(workspace).await?).await?;
        Ok(Harness { services, release: None, shared: shared.into() })
    }
}
