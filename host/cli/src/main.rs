//! An LLM agent harness whose tools run in a WebAssembly sandbox.

mod args;
mod authoring;
mod chat;
mod commands;
mod exit;
mod footer;
mod logs;
mod os;
mod output;
mod piped;
mod prompt;
mod reporter;
mod terminal_run;
mod tips;
mod view;

use std::env;
use std::process::ExitCode;

use clap::Parser;
use paddock_harness::Error;
use serde_json::{Value, json};
use tokio::runtime::Builder;

use crate::commands::Cli;
use crate::exit::Exit;

fn main() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => {
            let json = cli.global.json;
            run(cli).unwrap_or_else(|error| report(&error, json))
        }
        Err(error) => report_usage(&tips::with_tip(error)),
    };
    if output::was_lost() { Exit::Failed } else { exit }.into()
}

fn run(cli: Cli) -> anyhow::Result<Exit> {
    let threads = cli.command.needs_threads();
    let mut builder =
        if threads { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    let runtime = builder.enable_all().build()?;
    let exit = runtime.block_on(cli.command.run(&cli.global));
    // A thread that is blocked on stdin would otherwise keep the process alive.
    runtime.shutdown_background();
    exit
}

fn report(error: &anyhow::Error, json: bool) -> Exit {
    let message = format!("{error:#}");
    output::error(&message);
    if json {
        let mut failure = failure(&message);
        if let Some(Error::Interrupted { run_id, .. }) = error.downcast_ref() {
            failure["run_id"] = json!(run_id);
        }
        output::print_json(&failure);
    }
    Exit::of(error)
}

/// Shows what clap has to say, which may be the help or the version.
fn report_usage(error: &clap::Error) -> Exit {
    let _ = error.print();
    if !error.use_stderr() {
        return Exit::Done;
    }
    if env::args_os().take_while(|word| word != "--").any(|word| word == "--json") {
        output::print_json(&failure(error.to_string().trim_start_matches("error: ").trim_end()));
    }
    Exit::Usage
}

fn failure(message: &str) -> Value {
    json!({ "status": "failed", "error": message })
}
