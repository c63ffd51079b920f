//! A stage as it would land now, and the question that puts it to a person.

use std::collections::HashSet;

use paddock_agent::Question;
use paddock_agent::run::{Ending, Proposal, Run, Subject};
use paddock_policy::GuestPath;
use paddock_sandbox::files::{ChangeSet, Rebased};

use super::judge::Judgement;
use crate::text::counted;

/// The most paths, and the most reasons from rules, that one sentence names.
const NAMED: usize = 10;

/// A stage, merged with what others have done since and judged.
pub(super) struct Draft {
    pub changes: ChangeSet,
    /// The paths that cannot land.
    pub conflicts: Vec<GuestPath>,
    /// Whether it may land unasked.
    pub is_allowed: bool,
    reason: String,
}

impl Draft {
    pub(super) fn new(root: &Run, held: &ChangeSet, now: Rebased, judgement: Judgement) -> Self {
        let Rebased { changes, mut conflicts, .. } = now;
        let Judgement { asks, reasons, denied } = judgement;
        let mut clauses = Vec::new();
        if !conflicts.is_empty() {
            clauses.push(format!(
                "conflict: someone else has changed {} in the meantime, so nothing was written \
                 (put that back, take only the other files, or send it back to the agent)",
                names(&conflicts)
            ));
        }
        let refusals = denied.iter().map(|(path, why)| format!("{path} cannot land: {why}"));
        clauses.extend(refusals.take(NAMED));
        let merged = merged(held, &changes);
        if !merged.is_empty() {
            clauses
                .push(format!("edits made to {} in the meantime were merged in", names(&merged)));
        }
        let paths = counted(changes.changes().len(), "path");
        clauses.push(match &root.marks.untrusted {
            Some(cause) => format!("this run has {cause}, and holds changes to {paths}"),
            None => format!("this run holds changes to {paths}"),
        });
        let is_new = |reason: &String| !denied.values().any(|told| told == reason);
        clauses.extend(reasons.into_iter().filter(is_new).take(NAMED));

        conflicts.extend(denied.into_keys());
        conflicts.sort();
        conflicts.dedup();
        let is_allowed = !asks && conflicts.is_empty();
        Self { changes, conflicts, is_allowed, reason: clauses.join("; ") }
    }

    /// The ask about it, whose diff is stored as `blob`, for a run that stops with `ending`.
    pub(super) fn question(
        self,
        ending: &Ending,
        round: usize,
        holds: usize,
        blob: String,
    ) -> Question {
        let (changes, conflicts) = (self.changes.changes(), self.conflicts);
        let proposal = Proposal { round, holds, changes, blob, conflicts };
        let reason = match shortfall(ending) {
            Some(how) => format!("this run {how}, so its work may be incomplete; {}", self.reason),
            None => self.reason,
        };
        Question { subject: Subject::Review(proposal.into()), reason, scopes: vec![] }
    }
}

/// How a run stopped short of its answer, if it did. An error's own text is left out, since it may
/// come from a server and differ from one try to the next.
pub(super) fn shortfall(ending: &Ending) -> Option<&'static str> {
    match ending {
        Ending::Finished | Ending::Unanswered(_) => None,
        Ending::Failed { .. } => Some("failed"),
        Ending::Limit { .. } => Some("met a limit"),
        Ending::Cancelled => Some("was cancelled"),
        _ => Some("has not finished"),
    }
}

/// The files of `now` that start from other content than they did in `held`.
fn merged(held: &ChangeSet, now: &ChangeSet) -> Vec<GuestPath> {
    let bases: HashSet<_> = held.contents().map(|(it, before, _)| (it.path, before)).collect();
    let now = now.contents().map(|(change, before, _)| (change.path, before));
    now.filter(|base| !bases.contains(base)).map(|(path, _)| path).collect()
}

/// The first few of `paths`, and how many more there are.
pub(super) fn names(paths: &[GuestPath]) -> String {
    let named = paths.iter().take(NAMED).map(GuestPath::as_str).collect::<Vec<_>>().join(", ");
    match paths.len().saturating_sub(NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
