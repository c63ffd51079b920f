//! The harness as an embedder uses it, inside this process.

#[allow(dead_code, reason = "its `main` is not called here")]
#[path = "../../examples/axum_app.rs"]
mod axum_app;
mod in_a_server;
mod runs;
mod rust_tools;
mod sessions;

use paddock_harness::{Builder, CallStatus, Harness, Report};

use crate::support::Workspace;

/// A workspace whose model plays `script`, with `config` added to that.
fn scripted(config: &str, script: &str) -> Workspace {
    let config = format!("model: {{ provider: script, script: script.yaml }}\n{config}");
    Workspace::new().file("paddock.yaml", config).file("script.yaml", script)
}

fn builder(workspace: &Workspace) -> Builder {
    let cache = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("library-cache");
    Harness::builder().workspace(workspace.path("")).cache_dir(cache)
}

fn statuses(report: &Report) -> Vec<CallStatus> {
    report.tool_calls.iter().map(|call| call.status).collect()
}
