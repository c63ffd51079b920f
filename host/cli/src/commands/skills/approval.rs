//! `paddock approvals`, for a promotion that waits.

use anyhow::Result;
use paddock_harness::workspace::Workspace;
use paddock_harness::{Answer, skills};
use serde_json::json;

use crate::output;

pub(crate) fn show(workspace: &Workspace, id: &str, json: bool) -> Result<()> {
    let request = skills::Request::find(workspace, id)?;
    if json {
        output::print_json(&request.to_json());
    } else {
        output::print(&request.to_string());
    }
    Ok(())
}

pub(crate) fn answer(
    workspace: &Workspace,
    id: &str,
    answer: &Answer,
    by: &str,
    json: bool,
) -> Result<()> {
    let name = skills::answer(workspace, id, answer, by)?;
    let status = if *answer == Answer::Approve { "approved" } else { "denied" };
    if json {
        output::print_json(&json!({ "id": id, "skill": name, "status": status, "by": by }));
    } else {
        output::print(&format!("{status} {id}"));
    }
    if *answer == Answer::Approve {
        output::note(&format!("To go on: paddock skills promote {name}"));
    }
    Ok(())
}
