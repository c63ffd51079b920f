//! `paddock call`

use anyhow::Result;
use paddock_harness::Task;
use paddock_harness::error::usage;
use paddock_harness::text::{inert_line, without_bom};
use serde_json::Value;

use super::options::Vars;
use crate::args::Global;
use crate::exit::Exit;
use crate::{output, terminal_run};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The tool's name, as `paddock tools` lists it
    tool: String,
    /// Its arguments as a JSON object; `-` reads them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    #[command(flatten)]
    vars: Vars,
}

pub(crate) async fn run(Args { tool, arguments, vars }: Args, global: &Global) -> Result<Exit> {
    let text = match arguments.as_str() {
        "-" => output::read_stdin()
            .map_err(|cause| usage(format!("cannot read the arguments from stdin: {cause}")))?,
        _ => arguments,
    };
    let args: Value = serde_json::from_str(without_bom(&text)).map_err(|cause| {
        usage(format!(
            r#"the arguments are not JSON ({cause}); write them as '{{"name": "value"}}'"#
        ))
    })?;

    let harness = global.harness().await?;
    let workspace = harness.workspace();
    if global.config.is_none() && !workspace.current_folder.is_root() {
        let root = workspace.root.to_string_lossy();
        output::note(&format!("paths start at the workspace, {}", inert_line(&root)));
    }
    if let Some(why) =
        harness.catalog().unavailable(&tool).filter(|why| !harness.catalog().notices.contains(why))
    {
        output::warn(&why);
    }
    let call = harness.prepare(Task::call(tool, args).with_vars(vars.to_map())).await?;
    Ok(terminal_run::start(&harness, call, false).await?.report(global.json))
}
