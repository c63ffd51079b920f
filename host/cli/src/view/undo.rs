//! What an undo or a rewind did.

use paddock_harness::Undone;
use paddock_harness::text::{counted, inert_line};
use paddock_policy::{Change, ChangeKind};

use crate::output;

pub(crate) fn print_undone(undone: &Undone) {
    match (undone.restored.is_empty(), undone.held) {
        (true, true) => output::print("nothing to undo: its changes are held, and have not landed"),
        (true, false) => output::print("nothing to undo"),
        _ if undone.changes.is_empty() => output::print("its changes cancel each other out"),
        _ => {}
    }
    print_restored(&undone.changes, undone.dry_run, &undone.requests);
    if undone.held && !undone.restored.is_empty() {
        output::print("its other changes are held, and have not landed");
    }
}

/// Each of the `changes` that take work back, and then the `requests` that remain.
pub(crate) fn print_restored(changes: &[Change], dry_run: bool, requests: &[String]) {
    for Change { path, kind, folder, .. } in changes {
        let path = format!("{path}{}", if *folder { "/" } else { "" });
        let (would, did, what) = match kind {
            ChangeKind::Deleted => ("would remove", "removed", path),
            ChangeKind::Created | ChangeKind::Changed => ("would restore", "restored", path),
            ChangeKind::Moved { from } => {
                ("would move back", "moved back", format!("{from} -> {path}"))
            }
        };
        output::print(&format!("{} {}", if dry_run { would } else { did }, inert_line(&what)));
    }
    for request in requests {
        output::print(&format!("cannot take back {}", inert_line(request)));
    }
    warn_of_requests(requests);
}

pub(crate) fn warn_of_requests(requests: &[String]) {
    if !requests.is_empty() {
        let requests = counted(requests.len(), "request");
        output::warn(&format!("the agent also sent {requests}, which cannot be taken back"));
    }
}
