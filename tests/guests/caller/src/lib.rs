//! A plugin that passes a test's input to the `calls` and `exec` interfaces unchecked.

use std::collections::BTreeMap;

use paddock_sdk::exec::{self, Command};
use paddock_sdk::{calls, plugin, tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

plugin! { tools: [call_tools, call_tools_read_only, list_tools, list_programs, run_program] }

#[derive(Deserialize, JsonSchema)]
struct Call {
    name: String,
    /// The text to pass on, which need not be JSON.
    arguments: String,
}

/// Makes each call in turn, and goes on after one that fails.
#[tool]
fn call_tools(calls: Vec<Call>) -> Vec<Value> {
    let make = |call: &Call| match calls::call_json(&call.name, &call.arguments) {
        Ok(text) => json!({ "ok": text }),
        Err(message) => json!({ "error": message }),
    };
    calls.iter().map(make).collect()
}

/// Makes each call in turn, from a tool that declares itself read-only.
#[tool(read_only)]
fn call_tools_read_only(calls: Vec<Call>) -> Vec<Value> {
    call_tools(calls)
}

/// Lists the tools that this plugin may call.
#[tool]
fn list_tools() -> Vec<Value> {
    let describe = |tool: calls::Tool| {
        let calls::Tool { name, description, input_schema } = tool;
        json!({ "name": name, "description": description, "input_schema": input_schema })
    };
    calls::tools().into_iter().map(describe).collect()
}

/// Lists the programs that this plugin may run, and where they find its files.
#[tool]
fn list_programs() -> Value {
    json!({ "programs": exec::programs(), "root": exec::root() })
}

/// Runs a program.
#[tool]
fn run_program(
    argv: Vec<String>,
    folder: Option<String>,
    env: Option<BTreeMap<String, String>>,
    stdin: Option<String>,
) -> Result<Value, String> {
    let output = exec::run(&Command {
        argv,
        folder: folder.unwrap_or_else(|| "/".to_owned()),
        env: env.into_iter().flatten().collect(),
        stdin: stdin.unwrap_or_default().into_bytes(),
    })?;
    Ok(json!({
        "status": output.status,
        "stdout": String::from_utf8_lossy(&output.stdout),
        "stderr": String::from_utf8_lossy(&output.stderr),
        "notes": output.notes,
    }))
}
