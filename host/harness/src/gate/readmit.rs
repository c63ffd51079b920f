//! Holds the results of earlier turns to today's policy.

use paddock_agent::Recorder;
use paddock_agent::run::{Event, Run, Source};
use paddock_policy::{Action, GuestPath, Marks, Verdict};

use super::situation::judge_past_call;
use crate::catalog::Catalog;

/// Whether the tool of `source` could read its files today without a new ask. If so, a file that
/// is no longer public makes the run private.
pub(super) fn readmit(catalog: &Catalog, recorder: &Recorder, source: &Source) -> bool {
    let is_allowed = |run: &Run| {
        judge_past_call(catalog, run, &source.to_call(), |policy, situation| {
            source.files.iter().all(|path| {
                let verdict =
                    policy.decide(situation, &Action::Read { path: path.clone() }).verdict;
                verdict == Verdict::Allow
                    || verdict == Verdict::Ask && source.approved.contains(path)
            })
        })
    };
    if recorder.read(is_allowed) != Some(true) {
        return false;
    }
    let is_state = |path: &GuestPath| path.segments().next() == Some(super::STATE);
    let private = source.files.iter().find(|it| !is_state(it) && !catalog.policy.is_public(it));
    if let Some(path) = private.filter(|_| recorder.read(|run| run.marks.private.is_none())) {
        let private = Some(format!("read {path}"));
        recorder.record(Event::Marked(Marks { private, untrusted: None }));
    }
    true
}
