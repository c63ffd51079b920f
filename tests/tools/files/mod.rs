//! The `files` plugin, through its real component.

mod editing;
mod ignoring;
mod names;
mod reading;
mod searching;

use serde_json::Value;

use crate::support::Workspace;

/// A workspace with these files, where the plugin may change anything unasked.
fn workspace(files: &[(&str, &str)]) -> Workspace {
    let config = "plugins: { files: { write: ['**'] } }\nrules: [{ action: write, then: allow }]";
    files.iter().fold(Workspace::new().config(config), |it, (path, text)| it.file(path, text))
}

/// What a call that succeeds returns.
#[track_caller]
fn output(workspace: &Workspace, tool: &str, args: Value) -> String {
    let report = workspace.call_tool(tool, args).succeeds().json();
    report["final_answer"].as_str().unwrap().to_owned()
}

/// What the model is told of a call that fails.
#[track_caller]
fn failure(workspace: &Workspace, tool: &str, args: Value) -> String {
    let outcome = workspace.call_tool(tool, args);
    assert_ne!(outcome.statuses(), ["ok"], "{outcome}");
    workspace.observations().remove(0)
}

/// `text` as Windows saves "Unicode": UTF-16, little-endian, with a BOM.
fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}
