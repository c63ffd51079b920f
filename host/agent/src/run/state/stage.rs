//! What a run and its children hold for review.

use super::{Run, Step};
use crate::model::{Reply, Stop};
use crate::run::{Approval, Call, Hold, ReviewEvent};

impl Run {
    /// The calls of this run and its children whose changes are in the stage, oldest first.
    pub fn held_calls(&self) -> Vec<(&Self, &Call, &Hold)> {
        let calls = self.tree().flat_map(|run| run.calls.iter().map(move |call| (run, call)));
        let mut held: Vec<_> = calls
            .filter_map(|(run, call)| Some((run, call, call.held.as_ref()?)))
            .filter(|(.., hold)| hold.order >= self.stage.closed)
            .collect();
        held.sort_by_key(|(.., hold)| hold.order);
        held
    }

    /// Whether this run or its children have changes that are yet to be reviewed.
    pub fn holds_changes(&self) -> bool {
        !self.held_calls().is_empty()
    }

    /// The latest ask about its stage, unless that review is over.
    pub fn current_review(&self) -> Option<&Approval> {
        let latest = self.approvals.iter().rfind(|it| it.ask.proposal().is_some())?;
        (latest.ask.proposal()?.round == self.stage.round).then_some(latest)
    }

    pub(crate) fn note_review(&mut self, event: &ReviewEvent) {
        let resolution = self.stage.apply(event);
        if let Some(step) = self.steps.last_mut() {
            step.reviews.extend(resolution);
        }
        if *event != ReviewEvent::Undone {
            let reviews = self.approvals.iter_mut().filter(|it| it.ask.proposal().is_some());
            reviews.for_each(|approval| approval.moot = true);
        }
    }
}

impl Step {
    /// Whether its reply is a whole answer that nothing has turned down.
    pub(crate) fn is_answer(&self) -> bool {
        let Reply { calls, stop, text, .. } = &self.reply;
        self.stands() && calls.is_empty() && *stop == Stop::Complete && !text.trim().is_empty()
    }

    /// Whether neither a check nor a reviewer has sent it back.
    pub(crate) fn stands(&self) -> bool {
        self.sent_back.is_none() && !self.has_comment()
    }

    /// Whether a reviewer has sent the changes back since this step, so that another must follow.
    pub fn has_comment(&self) -> bool {
        self.reviews.iter().any(|it| it.comment.is_some())
    }
}
