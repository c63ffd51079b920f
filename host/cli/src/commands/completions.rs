//! `paddock completions`

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;

use super::Cli;
use crate::args::Global;
use crate::exit::Exit;
use crate::output;

/// The options of `completions`.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The shell that will load it
    shell: Shell,
}

/// Prints the script for one shell.
pub(crate) fn run(Args { shell }: Args, global: &Global) -> Result<Exit> {
    // Straight to stdout, the generator would panic at a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "paddock", &mut script);
    let script = String::from_utf8(script)?;
    if global.json {
        output::print_json(&json!({ "script": script }));
    } else {
        output::print(&script);
    }
    Ok(Exit::Done)
}
