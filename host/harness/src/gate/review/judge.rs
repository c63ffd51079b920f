//! What today's policy says of a stage's net diff.
//!
//! Rules are about a plugin and its call, so each path is judged once for every call that had a
//! hand in it. The strictest decision holds.

use std::collections::{BTreeMap, HashMap};

use paddock_agent::run::{Call, Hold, Run};
use paddock_policy::{
    Action, Basis, Change, ChangeKind, Decision, GuestPath, Marks, Remembered, Situation, Verdict,
};

use crate::approval::ends;
use crate::catalog::Catalog;
use crate::gate::situation::judge_past_call;

/// The decisions on a net diff.
#[derive(Default)]
pub(super) struct Judgement {
    /// Whether a person has to see it.
    pub asks: bool,
    /// The reasons for asking, other than that writes ask by default.
    pub reasons: Vec<String>,
    /// The paths that may no longer be written, each with the reason.
    pub denied: BTreeMap<GuestPath, String>,
}

/// Judges `net`, which is all or some of what the tree of `root` holds.
pub(super) fn judge(
    catalog: &Catalog,
    root: &Run,
    net: &[Change],
    remembered: &[Remembered],
) -> Judgement {
    let mut by_path: HashMap<_, Vec<_>> = HashMap::new();
    for change in net {
        ends(change).for_each(|path| by_path.entry(path).or_default().push(change));
    }
    let mut judgement = Judgement::default();
    for (run, call, hold) in root.held_calls() {
        let mut parts = Vec::new();
        for own in &hold.changes {
            // A move may have passed through several plugins, of which none may write both its ends.
            let sums = ends(own).filter_map(|path| by_path.get(path)).flatten();
            parts.extend(sums.map(|&sum| match sum.kind {
                ChangeKind::Moved { .. } => (&sum.path, own),
                _ => (&sum.path, sum),
            }));
        }
        if !parts.is_empty() {
            judgement.add(&HeldCall { catalog, run, call, hold, remembered }, &parts, &root.marks);
        }
    }
    judgement
}

struct HeldCall<'a> {
    catalog: &'a Catalog,
    run: &'a Run,
    call: &'a Call,
    hold: &'a Hold,
    remembered: &'a [Remembered],
}

impl HeldCall<'_> {
    /// `None` if its tool is gone, or no longer takes its arguments.
    fn decide(&self, changes: Vec<Change>, marks: &Marks) -> Option<Decision> {
        judge_past_call(self.catalog, self.run, self.call, |policy, situation| {
            let situation = Situation { marks, remembered: self.remembered, ..*situation };
            policy.decide(&situation, &Action::Write { changes })
        })
    }
}

impl Judgement {
    /// Each of `parts` is a path of the net diff, and the change that stands for it.
    fn add(&mut self, held: &HeldCall<'_>, parts: &[(&GuestPath, &Change)], marks: &Marks) {
        let all = parts.iter().map(|(_, change)| (*change).clone()).collect();
        let Some(decision) = held.decide(all, marks) else {
            let why = format!(
                "the tool {} has changed or gone, so no rule can be tried; put it back",
                held.call.name
            );
            self.denied.extend(parts.iter().map(|&(path, _)| (path.clone(), why.clone())));
            return self.ask(None);
        };
        if decision.verdict != Verdict::Allow {
            self.ask(Some(decision.reason).filter(|_| decision.basis != Basis::Default));
        }
        if decision.verdict == Verdict::Deny {
            // What the run saw after a write is a reason to ask about it, but not to refuse it.
            self.denied.extend(parts.iter().filter_map(|&(path, change)| {
                let then = held.decide(vec![change.clone()], &held.hold.marks)?;
                (then.verdict == Verdict::Deny).then(|| (path.clone(), then.reason))
            }));
        }
    }

    fn ask(&mut self, reason: Option<String>) {
        self.asks = true;
        let new = reason.filter(|it| !self.reasons.contains(it));
        self.reasons.extend(new);
    }
}
