//! `paddock resume`

use anyhow::Result;
use paddock_agent::run::Status;

use super::options::ModelFlags;
use crate::args::Global;
use crate::exit::Exit;
use crate::terminal_run;
use crate::view::report;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The run's id, the start of it, or `last`
    run: String,
    #[command(flatten)]
    model: ModelFlags,
    /// Print the text, calls, results and asks as JSON lines, the earlier ones too
    #[arg(long, conflicts_with = "json")]
    events: bool,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let harness = global.harness().await?;
    let runs = harness.runs();
    let run = runs.load_root(&runs.find(&args.run).await?).await?;
    if args.events {
        return terminal_run::resume_with_events(&harness, run, &args.model.overrides()).await;
    } else if run.status() == Status::Finished {
        return Ok(report::print(&run, global.json, false));
    }
    let streams = !global.json && run.start.output_schema.is_none();
    let stopped = terminal_run::resume(&harness, run, &args.model.overrides(), streams).await?;
    Ok(stopped.report(global.json))
}
