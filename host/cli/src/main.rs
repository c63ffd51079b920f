//! An LLM agent harness whose tools run in a WebAssembly sandbox.

mod approver;
mod args;
mod authoring;
mod catalog;
mod commands;
mod config;
mod eval;
mod exit;
mod failpoint;
mod gate;
mod harness;
mod http;
mod index;
mod install;
mod live;
mod lock;
mod logs;
mod mcp;
mod output;
mod release;
mod route;
mod serve;
mod skills;
mod store;
mod terminal_run;
mod text;
mod view;
mod workspace;

use std::env;
use std::process::ExitCode;

use clap::Parser;
use serde_json::json;
use tokio::runtime::Builder;

use crate::args::Cli;
use crate::exit::Exit;

fn main() -> ExitCode {
    // The compiler limits its own memory, so it starts before any thread does.
    if env::args_os().nth(1).is_some_and(|word| word == workspace::COMPILE_COMMAND) {
        return paddock_sandbox::runtime::compile_child_main();
    }
    let exit = match Cli::try_parse() {
        Ok(cli) => {
            let json = cli.global.json;
            run(cli).unwrap_or_else(|error| report(&error, json))
        }
        Err(error) => report_usage(&error),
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
        print_failure(&message);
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
        print_failure(error.to_string().trim_start_matches("error: ").trim_end());
    }
    Exit::Usage
}

fn print_failure(message: &str) {
    output::print_json(&json!({ "status": "failed", "error": message }));
}
