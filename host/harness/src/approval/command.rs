//! `approvals.command`: the operator's own program as the one who answers.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use paddock_agent::run::{Answer, Choice};
use serde::Deserialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::view::ApprovalView;
use crate::config::CommandLine;
use crate::os;

const MAX_REPLY_BYTES: u64 = 64 << 10;
const EXAMPLE: &str = r#"{"decision": "approve"}, with "deny" or "wait" as the other decisions"#;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reply {
    decision: Decision,
    reason: Option<String>,
    by: Option<String>,
    /// With `approve`, the files of a review that are to land.
    only: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Decision {
    Approve,
    Deny,
    Wait,
}

/// Gives the program the ask on stdin. Only an exit status of 0 with a reply that says so is
/// a yes. `None`: it will answer later, through `approvals approve` or `deny`.
pub(super) async fn ask(
    command: &CommandLine,
    root: &Path,
    timeout: Duration,
    view: &ApprovalView,
) -> Result<Option<Answer>> {
    let running = run(command, root, serde_json::to_vec(view)?);
    let output = tokio::time::timeout(timeout, running).await.map_err(|_| {
        anyhow!("it took over {} s; see `approvals.timeout_seconds`", timeout.as_secs())
    })??;
    let Reply { decision, reason, by, only } = serde_json::from_slice(&output)
        .map_err(|cause| anyhow!("{cause}; it must print {EXAMPLE}"))?;
    let choice = match decision {
        Decision::Approve => only.map_or(Choice::Once, Choice::Only),
        Decision::Deny => Choice::No(reason),
        Decision::Wait => return Ok(None),
    };
    let by = format!("{} (approvals.command)", by.as_ref().unwrap_or(&command.program));
    Ok(Some(Answer { choice, by }))
}

async fn run(
    CommandLine { program, args }: &CommandLine,
    root: &Path,
    input: Vec<u8>,
) -> Result<Vec<u8>> {
    let path = if program.contains('/') { root.join(program) } else { program.into() };
    let mut command = Command::new(path);
    command.args(args).current_dir(root).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child =
        os::spawn_group(&mut command).with_context(|| format!("cannot start {program}"))?;
    let mut group = Group(child.id());
    let (Some(mut stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) else {
        bail!("cannot reach {program}");
    };
    let mut output = Vec::new();
    let mut stdout = stdout.take(MAX_REPLY_BYTES);
    // A program may answer without reading, so a closed stdin is no fault.
    let (_, read) =
        tokio::join!(async move { stdin.write_all(&input).await }, stdout.read_to_end(&mut output));
    read?;
    drop(stdout);
    let status = child.wait().await?;
    group.0 = None;
    ensure!(status.success(), "it ended with {status}");
    Ok(output)
}

/// Ends the program and whatever it started, if it is given up on.
struct Group(Option<u32>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            os::kill_group(leader);
        }
    }
}
