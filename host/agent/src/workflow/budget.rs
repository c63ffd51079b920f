//! The limits that a tree shares.
//!
//! A child is lent a part of what is left, and the loop holds it to that. One that needs more
//! stops and is lent more, so children that run together cannot spend the same step twice.

use super::{Allowance, Spent};
use crate::driver::Limits;
use crate::run::Run;
use crate::run::tree_event::Share;

/// Less than this much of a cost or a second is rounding, and would buy nothing.
const EPSILON: f64 = 1e-6;

impl Spent {
    pub(super) fn by(run: &Run) -> Self {
        let Run { usage, cache, cost, worked, .. } = *run;
        Self { steps: run.steps.len(), usage, cache, cost, worked }
    }
}

impl Share {
    /// What the children of `root` have not yet spent of `limits` and of its own briefing.
    pub(super) fn left(limits: &Limits, root: &Run) -> Self {
        let own = &root.start.briefing;
        let least = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(f64::min);
        let steps = own.max_steps.map_or(limits.steps, |steps| steps.min(limits.steps));
        let tokens = limits.tokens.into_iter().chain(own.max_tokens).min();
        let seconds = least(limits.time.map(|time| time.as_secs_f64()), own.max_seconds);
        Self {
            steps: steps.saturating_sub(root.replies()),
            tokens: tokens.map(|most| most.saturating_sub(root.tokens())),
            cost: least(limits.cost, own.max_cost).map(|most| most - root.cost.unwrap_or(0.0)),
            seconds: seconds.map(|most| (most - root.family.clock.as_secs_f64()).max(0.0)),
        }
    }

    /// What is left once `lent` is set aside. Time is not subtracted, since children run at once.
    pub(super) fn less(self, lent: &Self) -> Self {
        Self {
            steps: self.steps.saturating_sub(lent.steps),
            tokens: self.tokens.map(|it| it.saturating_sub(lent.tokens.unwrap_or(0))),
            cost: self.cost.map(|it| it - lent.cost.unwrap_or(0.0)),
            ..self
        }
    }

    /// The first of `parts` even parts. If anything has run out, it has no steps.
    pub(super) fn part(self, parts: usize) -> Self {
        Self {
            steps: if self.lack().is_some() { 0 } else { self.steps.div_ceil(parts) },
            tokens: self.tokens.map(|it| it.div_ceil(parts as u64)),
            cost: self.cost.map(|it| it.max(0.0) / parts as f64),
            ..self
        }
    }

    /// What has run out, and its key under `loop`.
    pub(super) fn lack(&self) -> Option<(&'static str, &'static str)> {
        let spent = |left: Option<f64>| left.is_some_and(|left| left < EPSILON);
        let lacks = [
            (self.steps == 0, ("steps", "max_iterations")),
            (self.tokens == Some(0), ("tokens", "max_tokens")),
            (spent(self.cost), ("cost", "max_cost")),
            (spent(self.seconds), ("time", "max_seconds")),
        ];
        lacks.into_iter().find_map(|(lacking, names)| lacking.then_some(names))
    }
}

impl Allowance {
    /// `share`, on top of what `child` has used.
    pub(super) fn new(share: Share, child: &Run, root: &Run) -> Self {
        let most = Share {
            steps: share.steps.saturating_add(child.steps.len()),
            tokens: share.tokens.map(|more| more.saturating_add(child.tokens())),
            cost: share.cost.map(|more| more + child.cost.unwrap_or(0.0)),
            seconds: share.seconds.map(|more| more + child.worked.as_secs_f64()),
        };
        let replies = root.start.earlier_replies + root.replies();
        Self { most, other_replies: replies.saturating_sub(child.steps.len()) }
    }
}

/// Whether `child` has used all that it was allowed.
pub(super) fn needs_more(child: &Run) -> bool {
    let most = &child.start.briefing;
    most.max_steps.is_some_and(|most| child.steps.len() >= most)
        || most.max_tokens.is_some_and(|most| child.tokens() >= most)
        || most.max_cost.zip(child.cost).is_some_and(|(most, cost)| cost + EPSILON >= most)
        || most.max_seconds.is_some_and(|most| child.worked.as_secs_f64() + EPSILON >= most)
}
