//! `paddock runs show`

use anyhow::Result;
use paddock_agent::run::{Record, Run};
use paddock_harness::error::usage;
use paddock_harness::text::counted;
use paddock_harness::view::timeline::{self, request_of};
use serde_json::json;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;
use crate::view::duration;
use crate::view::trace::Trace;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The run's id, the start of it, or `last`
    run: String,
    /// Print the exact request of this step, counted from 1
    #[arg(long, value_name = "N", conflicts_with_all = ["events", "full"])]
    step: Option<usize>,
    /// Print every event as JSON
    #[arg(long, conflicts_with = "full")]
    events: bool,
    /// Show texts whole, and every path
    #[arg(long)]
    full: bool,
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let runs = global.runs().await?;
    let (run, records) = runs.show(&runs.find(&args.run).await?, usize::MAX).await?;
    match args.step {
        Some(number) => show_request(&run, &records, number, global.json)?,
        None if args.events => output::print_json(&records),
        None if global.json => output::print_json(&timeline::to_json(&run)),
        None => output::print(&Trace { run: &run, full: args.full }.to_string()),
    }
    Ok(Exit::Done)
}

fn show_request(run: &Run, records: &[Record], number: usize, json: bool) -> Result<()> {
    let request = request_of(records, number).ok_or_else(|| {
        usage(format!(
            "run {} has no step {number}; it has {}",
            run.id,
            counted(run.steps.len(), "step")
        ))
    })?;
    let step = run.steps.get(number - 1);
    let took = step.map(|step| step.replied.duration_since(step.requested).unsigned_abs());
    if json {
        let (tokens, duration_ms) =
            (step.map(|step| step.usage), took.map(|took| took.as_millis()));
        output::print_json(
            &json!({ "step": number, "tokens": tokens, "duration_ms": duration_ms, "request": request }),
        );
        return Ok(());
    }
    output::print_json(&request);
    output::note(&step.zip(took).map_or(
        "This request got no reply.".to_owned(),
        |(step, took)| {
            format!("{} tokens in, {} out, {}", step.usage.input, step.usage.output, duration(took))
        },
    ));
    Ok(())
}
