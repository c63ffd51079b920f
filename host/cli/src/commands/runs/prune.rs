//! `paddock runs prune`

use anyhow::Result;
use jiff::{Span, SpanRelativeTo, Timestamp};
use paddock_harness::text::counted;
use paddock_store::{Pruned, release_reserve};
use serde_json::json;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "A run is kept while it runs or waits, and while it has an unknown effect. \
    A removed run can no longer be undone."
)]
pub(super) struct Args {
    /// Remove runs that ended longer ago than this, such as `12h` or `30d`
    #[arg(long, value_name = "AGE", default_value = "30d", value_parser = ago)]
    older_than: Timestamp,
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    // On a full disk, even opening the store takes room.
    release_reserve(&workspace.state_path());
    let Pruned { runs: pruned, keeps_its_size } =
        workspace.open_store().await?.prune(args.older_than).await?;
    if keeps_its_size {
        output::note(
            "The store reuses the space, but its file keeps its size. To shrink it, prune once while no other \
        process has it open and the disk has room for a copy.",
        );
    }
    if global.json {
        output::print_json(&json!({ "pruned": pruned }));
    } else {
        output::print(&format!("removed {}", counted(pruned, "run")));
    }
    Ok(Exit::Done)
}

fn ago(age: &str) -> Result<Timestamp, &'static str> {
    let age = age
        .parse::<Span>()
        .and_then(|age| age.abs().to_duration(SpanRelativeTo::days_are_24_hours()));
    age.and_then(|age| Timestamp::now().checked_sub(age))
        .map_err(|_| "write an age such as `12h` or `30d`")
}
