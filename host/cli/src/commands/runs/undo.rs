//! `paddock runs undo`

use anyhow::Result;
use paddock_harness::text::{counted, inert_line};

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The run's id, the start of it, or `last`
    run: String,
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let runs = global.runs().await?;
    let undone = runs.undo(&runs.find(&args.run).await?).await?;
    if global.json {
        output::print_json(&undone);
    } else if undone.restored.is_empty() {
        output::print("nothing to undo");
    } else {
        for path in &undone.restored {
            output::print(&format!("restored {}", inert_line(path.as_str())));
        }
    }
    if undone.lasting_effects > 0 {
        let requests = counted(undone.lasting_effects, "request");
        output::warn(&format!("the run also sent {requests}, which cannot be taken back"));
    }
    Ok(Exit::Done)
}
