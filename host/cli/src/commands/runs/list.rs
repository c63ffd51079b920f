//! `paddock runs list`

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use paddock_store::{Filter, RunStatus, Summary};

use crate::args::Global;
use crate::exit::Exit;
use crate::output;
use crate::view::glimpse;

/// How many runs a person is shown. A script gets all.
const SCREENFUL: usize = 30;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// Only runs with this status
    #[arg(long, value_parser = statuses())]
    status: Option<RunStatus>,
    /// Only the turns of this conversation
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// At most this many [default: 30; with --json, all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

fn statuses() -> impl TypedValueParser<Value = RunStatus> {
    let names = PossibleValuesParser::new(RunStatus::ALL.iter().map(|status| status.name()));
    names.try_map(|name| RunStatus::from_name(&name).ok_or("there is no such status"))
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let store = global.runs().await?.store;
    let limit = args.limit.unwrap_or(if global.json { usize::MAX } else { SCREENFUL });
    let (status, session) = (args.status, args.session.as_deref());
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
