//! What an undo or a rewind did.

use std::collections::BTreeSet;

use paddock_harness::Undone;
use paddock_harness::text::{counted, inert_line};
use paddock_policy::GuestPath;

use crate::output;

pub(crate) fn print_undone(undone: &Undone) {
    if undone.restored.is_empty() {
        output::print("nothing to undo");
    }
    let verb = if undone.dry_run { "would restore" } else { "restored" };
    print_restored(verb, &undone.restored, &undone.requests);
}

/// Each of `paths` after `verb`, and then the `requests` that remain.
pub(crate) fn print_restored(verb: &str, paths: &BTreeSet<GuestPath>, requests: &[String]) {
    for path in paths {
        output::print(&format!("{verb} {}", inert_line(path.as_str())));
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
