//! `paddock call`

use anyhow::Result;
use paddock_agent::run::{Goal, Start};
use paddock_agent::too_deep;
use serde_json::Value;

use super::options::Vars;
use crate::args::Global;
use crate::exit::{Exit, usage};
use crate::harness::Harness;
use crate::output;
use crate::terminal_run::{Opening, attend};
use crate::text::without_bom;
use crate::workspace::disk;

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
        "-" => disk::read_stdin()
            .map_err(|cause| usage(format!("cannot read the arguments from stdin: {cause}")))?,
        _ => arguments,
    };
    let args: Value = serde_json::from_str(without_bom(&text)).map_err(|cause| {
        usage(format!(
            r#"the arguments are not JSON ({cause}); write them as '{{"name": "value"}}'"#
        ))
    })?;
    if too_deep(&args) {
        return Err(usage("the arguments are nested more than 64 levels deep"));
    }
    let harness = Harness::open(global).await?;
    if let Some(why) =
        harness.catalog().unavailable(&tool).filter(|why| !harness.catalog().notices.contains(why))
    {
        output::warn(&why);
    }
    // Arguments often come from a script, so they do not count as the user's own words.
    let mut start = Start::new(Goal::Call { tool, args }, "call");
    start.vars = vars.to_map();
    Ok(attend(&harness, Opening::New(start.into()), None, false).await?.report(global.json))
}
