//! `paddock tools`

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use crate::args::Global;
use crate::catalog::{Catalog, Tool};
use crate::exit::Exit;
use crate::output;
use crate::text::{inert_block, inert_line};
use crate::workspace::{self, Workspace};

/// The options of `tools`.
#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

/// Lists the tools on offer.
pub(crate) async fn run(Args {}: Args, global: &Global) -> Result<Exit> {
    let workspace = Arc::new(Workspace::open(global.config.as_deref())?);
    let catalog = Catalog::load(workspace, &workspace::sandbox()?).await?;
    catalog.notices.iter().for_each(|notice| output::warn(notice));
    let asks = |tool: &Tool| catalog.policy.approval_tools.contains(tool.name());
    let tools = catalog.tools.iter();
    if global.json {
        output::print_json(&tools.map(|tool| as_json(tool, asks(tool))).collect::<Vec<_>>());
    } else if catalog.tools.is_empty() {
        output::note("No tools. Drop a .wasm file into plugins/, or list `calc` under `plugins`.");
    } else {
        output::print(&tools.map(|tool| as_text(tool, asks(tool))).collect::<Vec<_>>().join("\n"));
    }
    Ok(Exit::Done)
}

fn as_json(tool: &Tool, asks: bool) -> Value {
    json!({
        "name": tool.name(),
        "plugin": tool.plugin.name,
        "description": tool.signature.spec().description,
        "input_schema": tool.signature.schema(),
        "read_only": tool.read_only,
        "requires_human_approval": asks,
    })
}

fn as_text(tool: &Tool, asks: bool) -> String {
    let traits = [(true, &*tool.plugin.name), (tool.read_only, "read-only"), (asks, "asks first")];
    let traits: Vec<&str> = traits.iter().filter(|(has, _)| *has).map(|(_, word)| *word).collect();
    let heading =
        format!("{}  [{}]", synopsis(tool.name(), tool.signature.schema()), traits.join(", "));
    format!("{}\n{}", inert_line(&heading), inert_block(&tool.signature.spec().description, 4))
}

/// A tool as a function, such as `read_file(path: string, limit?: integer)`. It is not inert.
pub(super) fn synopsis(name: &str, schema: &Value) -> String {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let parameter = |(name, schema): (&String, &Value)| {
        let optional = if required.iter().any(|field| field == name) { "" } else { "?" };
        match schema["type"].as_str() {
            Some(kind) => format!("{name}{optional}: {kind}"),
            None => format!("{name}{optional}"),
        }
    };
    let parameters = schema["properties"].as_object().into_iter().flatten().map(parameter);
    format!("{name}({})", parameters.collect::<Vec<_>>().join(", "))
}
