//! `paddock plugin`. None of its commands minds a name in the config that matches nothing.

mod accept;
mod add;
mod add_server;
mod inspect;
mod list;
mod login;
mod remove;

use anyhow::Result;
use clap::Subcommand;
use paddock_harness::catalog::{Found, Place, Survey, standard};
use paddock_harness::config::did_you_mean;
use paddock_harness::error::usage;

use crate::args::Global;
use crate::authoring;
use crate::exit::Exit;

/// The options of `plugin`.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Write a small working plugin into plugins/NAME/
    New(authoring::NewArgs),
    /// Build plugins/NAME/ into plugins/NAME.wasm, and accept it
    ///
    /// The language's toolchain runs outside the sandbox, so build only sources that you trust.
    Build(authoring::BuildArgs),
    /// Install a plugin from a file, an HTTPS URL or an OCI registry, or add an MCP server
    Add(add::Args),
    /// List the plugins and their state
    List,
    /// Show a plugin's tools, imports, wants and grants, without giving it any access
    Inspect(inspect::Args),
    /// Trust a plugin's changed file, or an MCP server's changed tools
    Accept(accept::Args),
    /// Sign in to a remote MCP server, in a browser
    Login(login::Args),
    /// Remove a plugin with its pin, its state and its entries in the config
    Remove(remove::Args),
}

/// Carries out one of the `plugin` commands.
pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    match args.command {
        Command::New(args) => authoring::new(args, global).await,
        Command::Build(args) => authoring::build(args, global).await,
        Command::Add(args) => add::run(args, global).await,
        Command::List => list::run(global).await,
        Command::Inspect(args) => inspect::run(args, global).await,
        Command::Accept(args) => accept::run(args, global).await,
        Command::Login(args) => login::run(args, global).await,
        Command::Remove(args) => remove::run(args, global).await,
    }
}

/// The dropped-in plugin or MCP server that the operator means by `name`.
fn dropped_in<'a>(survey: &'a Survey, name: &str) -> Result<&'a Found> {
    let is_users =
        survey.plugin(name).is_some_and(|found| !matches!(found.place, Place::Standard(_)));
    if standard(name).is_some() && !is_users {
        return Err(usage(format!(
            "`{name}` is a standard plugin, which is on for as long as it is listed under `plugins`"
        )));
    }
    let names = survey.plugins.iter().map(|found| found.name.as_str());
    survey.plugin(name).ok_or_else(|| no_such_plugin(name, names))
}

fn no_such_plugin<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> anyhow::Error {
    let hint = did_you_mean(name, known);
    usage(format!(
        "there is no plugin `{name}`; {}",
        hint.as_deref().unwrap_or("see `paddock plugin list`")
    ))
}

/// The question to put, unless a script is reading the answer.
fn confirm(global: &Global, question: &str) -> Option<bool> {
    if global.json { None } else { crate::output::confirm(question) }
}
