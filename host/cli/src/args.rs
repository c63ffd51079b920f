//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser};

use crate::commands::Command;

/// Runs an LLM agent whose tools are sandboxed WebAssembly components.
#[derive(Debug, Parser)]
#[command(name = "paddock", version, after_help = EXIT_STATUS)]
pub(crate) struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}

const EXIT_STATUS: &str = "Exit status: 0 done, 1 failed, 2 bad usage or config, \
    3 waiting for a person, 4 a limit ended the run.";

/// The options that every command takes.
#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// The config to use; its folder is the workspace [default: paddock.yaml]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Print one JSON value on stdout, even for an error
    #[arg(long, global = true)]
    pub json: bool,
}
