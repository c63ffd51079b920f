//! The options that every command takes, and what they open.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use paddock_harness::Harness;
use paddock_harness::runs::Runs;
use paddock_harness::workspace::{ConfigPath, Environment, Workspace};

use crate::logs;
use crate::reporter::Terminal;

/// The options that every command takes.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// The config to use; its folder is the workspace [default: the nearest paddock.yaml, here or above]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print one JSON value on stdout, even for an error
    #[arg(long, global = true)]
    pub json: bool,
}

impl Global {
    /// The config alone.
    pub(crate) fn workspace(&self) -> Result<Workspace> {
        self.workspace_or(ConfigPath::Nearest)
    }

    /// The same, with `otherwise` in place of the usual search.
    fn workspace_or(&self, otherwise: ConfigPath) -> Result<Workspace> {
        let config = self.config.clone().map_or(otherwise, ConfigPath::File);
        let environment = Environment { reporter: Arc::new(Terminal::default()), cache_dir: None };
        Workspace::open(&config, environment)
    }

    /// The config and the store, for commands that must work while a plugin is broken.
    pub(crate) async fn runs(&self) -> Result<Runs> {
        Runs::open(self.workspace()?).await
    }

    /// Everything that a run needs.
    pub(crate) async fn harness(&self) -> Result<Harness> {
        self.harness_or(ConfigPath::Nearest).await
    }

    /// The same, with `otherwise` in place of the usual search.
    pub(crate) async fn harness_or(&self, otherwise: ConfigPath) -> Result<Harness> {
        let workspace = self.workspace_or(otherwise)?;
        logs::start(&workspace)?;
        Harness::builder().open_on(workspace).await
    }
}
