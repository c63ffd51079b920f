//! `paddock approvals`, for a promotion that waits.

use anyhow::Result;
use paddock_agent::run::{Answer, Choice};
use serde_json::json;

use crate::workspace::Workspace;
use crate::{output, skills};

pub(crate) fn show(workspace: &Workspace, id: &str, json: bool) -> Result<()> {
    let request = skills::Request::find(workspace, id)?;
    if json {
        output::print_json(&request.to_json());
    } else {
        output::print(&request.to_string());
    }
    Ok(())
}

pub(crate) fn answer(workspace: &Workspace, id: &str, answer: &Answer, json: bool) -> Result<()> {
    let name = skills::answer(workspace, id, answer)?;
    let status = if answer.choice == Choice::Once { "approved" } else { "denied" };
    if json {
        output::print_json(&json!({ "id": id, "skill": name, "status": status, "by": answer.by }));
    } else {
        output::print(&format!("{status} {id}"));
    }
    if answer.choice == Choice::Once {
        output::note(&format!("To go on: paddock skills promote {name}"));
    }
    Ok(())
}
