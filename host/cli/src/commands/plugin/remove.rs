//! `paddock plugin remove`

use anyhow::Result;
use serde_json::json;

use super::dropped_in;
use crate::args::Global;
use crate::catalog::Survey;
use crate::exit::Exit;
use crate::text::inert;
use crate::workspace::{self, Workspace};
use crate::{install, output};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The plugin's name
    name: String,
}

pub(super) async fn run(Args { name }: Args, global: &Global) -> Result<Exit> {
    let workspace = Workspace::open(global.config.as_deref())?;
    let survey = Survey::take(&workspace, &workspace::sandbox()?).await?;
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
