//! One module for each command.

mod acp;
mod approvals;
mod call;
mod chat;
mod completions;
mod demo;
mod doctor;
mod eval;
mod index;
mod init;
mod mcp;
mod options;
mod plugin;
mod policy;
mod release;
mod resume;
mod run;
mod runs;
mod schema;
mod search;
mod serve;
mod sessions;
mod skills;
mod tokens;
mod tools;

use clap::{Parser, Subcommand};

use crate::args::Global;
use crate::exit::Exit;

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

/// Every command.
#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Watch a guided run that needs no key
    Demo(demo::Args),
    /// Write a commented starter workspace
    Init(init::Args),
    /// Check the config, the plugins, the key and the model
    Doctor(doctor::Args),
    /// Give the agent a task
    Run(run::Args),
    /// Talk with the agent
    Chat(chat::Args),
    /// Go on with a run that has stopped without finishing
    Resume(resume::Args),
    /// Call one tool through the gate, without a model
    Call(call::Args),
    /// List the tools on offer
    Tools(tools::Args),
    /// Answer what waits for a person
    Approvals(approvals::Args),
    /// Test rules, explain a decision, suggest grants
    Policy(policy::Args),
    /// Write, install and review plugins
    Plugin(plugin::Args),
    /// List, show, diff, replay and undo runs
    Runs(runs::Args),
    /// List and rewind conversations
    Sessions(sessions::Args),
    /// List, mine, evaluate, promote and retire skills
    Skills(skills::Args),
    /// Run a suite of cases, each in a temporary copy
    Eval(eval::Args),
    /// Freeze prompts and skills, and roll them out or back
    Release(release::Args),
    /// Offer the tools to an MCP client, on stdin and stdout
    Mcp(mcp::Args),
    /// Be the agent of an editor, over the Agent Client Protocol on stdin and stdout
    Acp,
    /// Serve the HTTP API and the approval inbox, and drive their runs
    Serve(serve::Args),
    /// Make, list and revoke the service's tokens
    Tokens(tokens::Args),
    /// Bring the index of `context.rag.sources` up to date
    Index(index::Args),
    /// Find passages in the index
    Search(search::Args),
    /// Print the JSON Schema of the config
    Schema,
    /// Print a script that completes commands in a shell
    Completions(completions::Args),
}

impl Command {
    /// Whether it may drive unrelated runs at once. One run is faster on one thread.
    pub(crate) fn needs_threads(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Mcp(_) | Self::Acp | Self::Eval(_) | Self::Skills(_))
    }

    /// Carries the command out.
    pub(crate) async fn run(self, global: &Global) -> anyhow::Result<Exit> {
        match self {
            Self::Demo(args) => demo::run(args, global).await,
            Self::Init(args) => init::run(args, global).await,
            Self::Doctor(args) => doctor::run(args, global).await,
            Self::Run(args) => run::run(args, global).await,
            Self::Chat(args) => chat::run(args, global).await,
            Self::Resume(args) => resume::run(args, global).await,
            Self::Call(args) => call::run(args, global).await,
            Self::Tools(args) => tools::run(args, global).await,
            Self::Approvals(args) => approvals::run(args, global).await,
            Self::Policy(args) => policy::run(args, global).await,
            Self::Plugin(args) => plugin::run(args, global).await,
            Self::Runs(args) => runs::run(args, global).await,
            Self::Sessions(args) => sessions::run(args, global).await,
            Self::Skills(args) => skills::run(args, global).await,
            Self::Eval(args) => eval::run(args, global).await,
            Self::Release(args) => release::run(args, global).await,
            Self::Mcp(args) => mcp::run(args, global).await,
            Self::Acp => acp::run(global).await,
            Self::Serve(args) => serve::run(args, global).await,
            Self::Tokens(args) => tokens::run(args, global).await,
            Self::Index(args) => index::run(args, global).await,
            Self::Search(args) => search::run(args, global).await,
            Self::Schema => Ok(schema::run()),
            Self::Completions(args) => completions::run(args, global),
        }
    }
}
