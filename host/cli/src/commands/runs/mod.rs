//! `paddock runs`: the flight recorder.

mod diff;
mod list;
mod prune;
mod replay;
mod settle;
mod show;
mod trust;
mod undo;

use anyhow::Result;

use crate::args::Global;
use crate::exit::Exit;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List runs, newest first
    List(list::Args),
    /// Show what a run thought, did and touched
    Show(show::Args),
    /// Check that today's config and prompts would make the same requests
    Replay(replay::Args),
    /// Print what a run changed, as a patch that `git apply` takes
    Diff(diff::Args),
    /// Restore the files that a run changed
    Undo(undo::Args),
    /// Approve what an untrusted run wrote unasked, so that its readers stay trusted
    Trust(trust::Args),
    /// Say what became of an unknown effect
    Settle(settle::Args),
    /// Remove old runs
    Prune(prune::Args),
}

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    match args.command {
        Command::List(args) => list::run(args, global).await,
        Command::Show(args) => show::run(args, global).await,
        Command::Replay(args) => replay::run(args, global).await,
        Command::Diff(args) => diff::run(args, global).await,
        Command::Undo(args) => undo::run(args, global).await,
        Command::Trust(args) => trust::run(args, global).await,
        Command::Settle(args) => settle::run(args, global).await,
        Command::Prune(args) => prune::run(args, global).await,
    }
}
