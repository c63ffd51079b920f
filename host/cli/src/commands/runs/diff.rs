//! `paddock runs diff`

use anyhow::Result;
use serde_json::json;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;
use crate::view::diff;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The run's id, the start of it, or `last`
    run: String,
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let runs = global.runs().await?;
    let id = runs.find(&args.run).await?;
    let patch = runs.patch(&[&id]).await?;
    if global.json {
        output::print_json(&json!({ "run_id": id, "patch": patch }));
    } else if patch.is_empty() {
        output::note("No changes.");
    } else {
        diff::print(&patch).await;
    }
    Ok(Exit::Done)
}
