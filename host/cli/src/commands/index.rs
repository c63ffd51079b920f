//! `paddock index`

use std::sync::Arc;

use anyhow::Result;
use paddock_harness::catalog::Catalog;
use paddock_harness::error::usage;
use paddock_harness::index::{Index, Refreshed};
use paddock_harness::text::{counted, inert_line};
use paddock_harness::workspace::Workspace;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

const MAX_WARNINGS: usize = 10;

/// The options of `index`.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Throw the index away and make it again
    #[arg(long)]
    rebuild: bool,
}

/// Brings the index up to date.
pub(crate) async fn run(Args { rebuild }: Args, global: &Global) -> Result<Exit> {
    let (_, index) = open(global).await?;
    let report = if rebuild { index.rebuild().await? } else { index.refresh().await? };
    warn(&report);
    report.notice.iter().for_each(|notice| output::warn(notice));
    if global.json {
        output::print_json(&report);
    } else {
        let Refreshed { files, updated, removed, .. } = report;
        let files = counted(files, "file");
        output::print(&format!("{files} in the index: {updated} updated, {removed} removed."));
    }
    Ok(Exit::Done)
}

/// The workspace and its index, for a command that is of no use without one.
pub(super) async fn open(global: &Global) -> Result<(Arc<Workspace>, Index)> {
    let workspace = Arc::new(global.workspace()?);
    let catalog = Catalog::load(Arc::clone(&workspace), &workspace.sandbox()?).await?;
    let index = Index::open(&catalog)?.ok_or_else(|| {
        usage(
            "there is nothing to index; add `context: { rag: { sources: [notes] } }` to the config",
        )
    })?;
    Ok((catalog.workspace, index))
}

/// Says what was left out of the index.
pub(super) fn warn(Refreshed { skipped, .. }: &Refreshed) {
    for it in skipped.iter().take(MAX_WARNINGS) {
        output::warn(&inert_line(&format!("{} is not indexed: {}", it.path, it.reason)));
    }
    if let more @ 1.. = skipped.len().saturating_sub(MAX_WARNINGS) {
        output::warn(&format!("and {more} more; `paddock index --json` lists them all"));
    }
}
