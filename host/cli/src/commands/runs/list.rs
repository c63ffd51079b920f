//! `paddock runs list`

use anyhow::Result;

use crate::args::Global;
use crate::exit::Exit;
use crate::harness::open_store;
use crate::output;
use crate::store::{Filter, STATUSES, Summary};
use crate::view::glimpse;
use crate::workspace::Workspace;

/// How many runs a person is shown. A script gets all.
const SCREENFUL: usize = 30;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Only runs with this status
    #[arg(long, value_parser = STATUSES)]
    status: Option<String>,
    /// Only the turns of this conversation
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// At most this many [default: 30; with --json, all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let store = open_store(&Workspace::open(global.config.as_deref())?).await?;
    let limit = args.limit.unwrap_or(if global.json { usize::MAX } else { SCREENFUL });
    let (status, session) = (args.status.as_deref(), args.session.as_deref());
    let runs = store.list(&Filter { status, session, limit, ..Filter::default() }).await?;
    if global.json {
        output::print_json(&runs);
    } else if runs.is_empty() {
        output::note("No runs.");
    } else {
        output::print(&format!(
            "{:12}  {:11}  {:20}  {:>5}  {:>7}  TASK",
            "RUN", "STATUS", "STARTED", "STEPS", "TOKENS"
        ));
        for Summary { run_id, status, started, steps, tokens, task, .. } in &runs {
            output::print(&format!(
                "{run_id:12}  {status:11}  {started:.0}  {steps:5}  {tokens:7}  {}",
                glimpse(task, 50)
            ));
        }
        if runs.len() == limit {
            output::note("There may be more; see --limit.");
        }
    }
    Ok(Exit::Done)
}
