//! One module for each command.

mod init;
mod plugin;
mod tools;

use clap::Subcommand;

use crate::args::Global;
use crate::exit::Exit;

/// Every command.
#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Write a commented starter workspace
    Init(init::Args),
    /// List the tools on offer
    Tools(tools::Args),
    /// Write, install and review plugins
    Plugin(plugin::Args),
}

impl Command {
    /// Carries the command out.
    pub(crate) async fn run(self, global: &Global) -> anyhow::Result<Exit> {
        match self {
            Self::Init(args) => init::run(args, global).await,
            Self::Tools(args) => tools::run(args, global).await,
            Self::Plugin(args) => plugin::run(args, global).await,
        }
    }
}
