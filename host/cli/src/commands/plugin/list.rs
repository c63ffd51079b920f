//! `paddock plugin list`

use anyhow::Result;
use paddock_harness::catalog::Survey;
use paddock_harness::view::plugin_line::PluginLine;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

pub(super) async fn run(global: &Global) -> Result<Exit> {
    let workspace = global.workspace()?;
    let survey = Survey::take(&workspace, &workspace.sandbox()?).await?;
    survey.misnamed.values().for_each(|why| output::warn(why));
    let rows =
        survey.plugins.iter().map(|found| PluginLine::new(found, &survey, &workspace.config));
    let rows: Vec<_> = rows.collect();
    if global.json {
        output::print_json(&rows);
    } else if rows.is_empty() {
        output::note("No plugins. Drop a .wasm file into plugins/, or run `paddock plugin add`.");
    } else {
        output::print(&rows.iter().map(PluginLine::to_string).collect::<Vec<_>>().join("\n"));
    }
    Ok(Exit::Done)
}
