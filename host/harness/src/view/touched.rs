//! What one call did to files and servers.

use paddock_agent::run::{Call, Deed, Exchange, Received};
use paddock_policy::{Action, Change, ChangeKind, Verdict};
use serde::Serialize;

use super::call::refusal;

#[derive(Default, Serialize)]
pub struct Touched {
    pub listed: Vec<String>,
    pub read: Vec<String>,
    /// The programs that it started, or was asked about.
    pub ran: Vec<String>,
    pub sent: Vec<String>,
    pub wrote: Vec<String>,
    /// Changes that the call did not land. A review may have done so since.
    pub proposed: Vec<String>,
    pub refused: Vec<String>,
}

impl Touched {
    pub fn by(call: &Call) -> Self {
        let mut touched = Self::default();
        for access in &call.accesses {
            match (&access.deed, access.decision.verdict) {
                (_, Verdict::Deny) => touched.refused.push(refusal(call, access)),
                (Deed::Action(Action::Read { path }), _) => touched.read.push(path.to_string()),
                (Deed::List(folder), _) => touched.listed.push(folder.to_string()),
                (Deed::Exec(exec), _) => touched.ran.push(format!("{:.500}", exec.to_string())),
                (deed, _) if access.is_summary() => touched.read.push(deed.to_string()),
                _ => {}
            }
        }
        touched.sent = call.exchanges.values().map(exchange).collect();
        let changes =
            if call.landed().is_some() { &mut touched.wrote } else { &mut touched.proposed };
        changes.extend(call.staged.iter().flat_map(|staged| &staged.changes).map(change));
        touched.proposed.extend(call.held.iter().flat_map(|hold| &hold.changes).map(change));
        touched
    }
}

fn change(Change { kind, path, .. }: &Change) -> String {
    match kind {
        ChangeKind::Moved { from } => format!("{from} -> {path}"),
        ChangeKind::Deleted => format!("{path} (deleted)"),
        ChangeKind::Created | ChangeKind::Changed => path.to_string(),
    }
}

fn exchange(Exchange { sent, received }: &Exchange) -> String {
    match received {
        Some(Received::Reply { status, .. }) => format!("{sent} ({status})"),
        Some(Received::Failure { left: false, .. }) => format!("{sent} (did not leave)"),
        _ => format!("{sent} (no reply)"),
    }
}
