//! `paddock skills`

pub(super) mod approval;
mod list;
mod mine;
mod promote;

use anyhow::Result;
use paddock_harness::workspace::skills::SkillFolder;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// List the skills in use, the candidates and the retired ones
    List,
    /// Show a skill as it is written
    Show { name: String },
    /// Draft candidates from the tool sequences that recur in successful runs
    Mine(mine::Args),
    /// Run cases with a skill and without it
    Eval(promote::Args),
    /// Evaluate a candidate and, with a person's approval, put it into use
    Promote(promote::Args),
    /// Take a skill out of use, or a candidate off the list, and keep its files
    Retire {
        name: String,
        /// The candidate, where a skill in use has the same name
        #[arg(long)]
        candidate: bool,
    },
}

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let (harness, json) = (global.harness().await?, global.json);
    let workspace = harness.workspace();
    let candidates = SkillFolder::Candidates.read(workspace);
    candidates
        .notices(&harness.catalog().tool_names())
        .iter()
        .for_each(|notice| output::warn(notice));
    match args.command {
        Command::List => list::list(workspace, json),
        Command::Show { name } => list::show(workspace, &name, json)?,
        Command::Retire { name, candidate } => list::retire(workspace, &name, candidate, json)?,
        Command::Mine(args) => mine::run(&args, &harness, json).await?,
        Command::Eval(args) => return promote::eval(&args, &harness, json).await,
        Command::Promote(args) => return promote::promote(&args, &harness, json).await,
    }
    Ok(Exit::Done)
}
