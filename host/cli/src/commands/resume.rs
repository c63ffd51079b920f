//! `paddock resume`

use anyhow::Result;
use paddock_agent::run::{Goal, Status};

use super::options::ModelFlags;
use crate::args::Global;
use crate::exit::Exit;
use crate::harness::Harness;
use crate::route::load_root;
use crate::terminal_run::{Opening, attend};
use crate::view::report;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The run's id, the start of it, or `last`
    run: String,
    #[command(flatten)]
    model: ModelFlags,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let harness = Harness::open(global).await?;
    let run = load_root(harness.store(), &args.run).await?;
    if run.status() == Status::Finished {
        return Ok(report::print(&run, global.json, false));
    }
    let harness = harness.for_run(&run.start)?;
    let agent = match run.start.goal {
        Goal::Task(_) | Goal::Route { .. } => {
            Some(harness.agent(&args.model.over(run.start.overrides.clone()))?)
        }
        _ => None,
    };
    Ok(attend(&harness, Opening::Resume(run.into()), agent.as_ref(), !global.json)
        .await?
        .report(global.json))
}
