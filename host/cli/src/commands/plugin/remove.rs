//! `paddock plugin remove`

use anyhow::Result;
use paddock_harness::catalog::Survey;
use paddock_harness::install;
use paddock_harness::text::inert;
use serde_json::json;

use super::dropped_in;
use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The plugin's name
    name: String,
}

pub(super) async fn run(Args { name }: Args, global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let survey = Survey::take(&workspace, &workspace.sandbox()?).await?;
    let entries = install::remove(&workspace, &survey, dropped_in(&survey, &name)?)?;
    if global.json {
        output::print_json(&json!({ "name": name, "removed_from_config": entries }));
    } else if entries.is_empty() {
        output::print(&format!("Removed `{name}`."));
    } else {
        let (config, entries) = (&workspace.document.name, entries.join("\n"));
        output::print(&inert(&format!(
            "Removed `{name}`, and these entries of {config}:\n{entries}"
        )));
    }
    Ok(Exit::Done)
}
