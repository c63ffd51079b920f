//! What a client's model is told of a call.

use std::path::Path;

use paddock_agent::observation;
use paddock_agent::run::{Ask, Run, Status};
use paddock_harness::text::inert_line;
use paddock_harness::workspace::Workspace;
use rmcp::model::{CallToolResult, ContentBlock};

const WAITING: &str = include_str!("../../assets/mcp/waiting.md");
const CANCELLED: &str = include_str!("../../assets/mcp/cancelled.md");
const BROKEN_CONFIG: &str = include_str!("../../assets/mcp/broken-config.md");

/// The result of a run that has stopped.
pub(super) fn of(run: &Run, workspace: &Workspace) -> CallToolResult {
    let told = || run.calls.first().map(|call| observation(run, call)).unwrap_or_default();
    match (run.status(), run.approvals.last()) {
        (Status::Finished, _) => CallToolResult::success(vec![ContentBlock::text(told())]),
        (Status::Waiting, Some(approval)) => waiting(&approval.ask, workspace),
        (Status::Cancelled, _) => cancelled(),
        _ => failure(&told()),
    }
}

pub(super) fn cancelled() -> CallToolResult {
    failure(CANCELLED)
}

/// The fault itself may quote the config, which is not for a model to read.
pub(super) fn broken_config() -> CallToolResult {
    failure(BROKEN_CONFIG)
}

fn waiting(Ask { id, reason, .. }: &Ask, workspace: &Workspace) -> CallToolResult {
    // The user's shell is seldom in the folder that the client started us in.
    let command = if workspace.config_path.exists() {
        format!("paddock approvals approve {id} --config {}", quoted(&workspace.config_path))
    } else {
        format!("cd {} && paddock approvals approve {id}", quoted(&workspace.root))
    };
    workspace
        .reporter()
        .note(&inert_line(&format!("A call waits for a person ({reason}): {command}")));
    failure(&WAITING.replace("{id}", id).replace("{command}", &command))
}

/// `path` as one word of a POSIX shell.
fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}

fn failure(text: &str) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(text.trim_end())])
}
