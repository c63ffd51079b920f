//! `paddock tools`

use std::sync::Arc;

use anyhow::Result;
use paddock_harness::catalog::Catalog;
use paddock_harness::view::tool::ToolLine;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

/// The options of `tools`.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

/// Lists the tools on offer.
pub(crate) async fn run(Args {}: Args, global: &Global) -> Result<Exit> {
    let workspace = Arc::new(global.workspace()?);
    let catalog = Catalog::load(Arc::clone(&workspace), &workspace.sandbox()?).await?;
    catalog.notices.iter().for_each(|notice| output::warn(notice));
    if global.json {
        output::print_json(&lines(&catalog).collect::<Vec<_>>());
    } else {
        print(&catalog);
    }
    Ok(Exit::Done)
}

/// Lists them for people.
pub(super) fn print(catalog: &Catalog) {
    if catalog.tools.is_empty() {
        output::note("No tools. Drop a .wasm file into plugins/, or list `calc` under `plugins`.");
    } else {
        output::print(&lines(catalog).map(|it| it.to_string()).collect::<Vec<_>>().join("\n"));
    }
}

fn lines(catalog: &Catalog) -> impl Iterator<Item = ToolLine<'_>> {
    catalog.tools.iter().map(|tool| ToolLine::new(tool, catalog))
}
