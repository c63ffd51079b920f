//! `paddock runs undo`

use anyhow::Result;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;
use crate::view::undo::{print_undone, warn_of_requests};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The run's id, the start of it, or `last`
    run: String,
    /// Say what would be restored, removed or moved back, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let runs = global.runs().await?;
    let id = runs.find_changes(&args.run).await?;
    if id != runs.find(&args.run).await? {
        output::note(&format!("The latest turn that changed a file is run {id}."));
    }
    let undone = if args.dry_run { runs.preview_undo(&id).await? } else { runs.undo(&id).await? };
    if global.json {
        output::print_json(&undone);
        warn_of_requests(&undone.requests);
    } else {
        print_undone(&undone);
    }
    Ok(Exit::Done)
}
