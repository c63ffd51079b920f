//! The state that the events of a tree fold to.

use std::time::Duration;

use paddock_policy::PastCall;

use super::Run;
use crate::run::job::Job;
use crate::run::tree_event::{Allowance, Move, Role, Share, SiblingCall, Spent, Verdict};
use crate::run::{Call, Start};

/// A child, as its root knows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Child {
    /// The id of the child's run.
    pub id: String,
    /// What it is for.
    pub role: Role,
    /// What it had used when it last stopped.
    pub spent: Spent,
    /// `None` while it can go on.
    pub verdict: Option<Verdict>,
    /// The steps from before the last [`Move::Retried`], which its job's limit leaves out.
    forgiven: usize,
}

impl Child {
    /// The steps that count against its job's limit.
    pub(crate) fn steps(&self) -> usize {
        self.spent.steps.saturating_sub(self.forgiven)
    }
}

/// A run's part in a tree. It is empty for a run that stands alone.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Family {
    /// A root's children, in the order of their opening.
    pub children: Vec<Child>,
    /// Their runs, in the same order. These are not folded: [`gather`](crate::workflow::gather) fetches them.
    pub runs: Vec<Run>,
    pub(crate) plan: Vec<Job>,
    /// Children that work together count once, and waits for a person not at all.
    pub(crate) clock: Duration,
    pub(crate) answer: Option<String>,
    pub(crate) told: Vec<SiblingCall>,
}

impl Run {
    /// The id of the run at the top of its tree, which may be its own.
    pub fn root(&self) -> &str {
        self.start.parent.as_deref().unwrap_or(&self.id)
    }

    /// This run, and then its children if they were [gathered](crate::workflow::gather).
    pub fn tree(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.family.runs.iter().filter(|run| run.events > 0))
    }

    /// The calls of this run and its children, each with its own run, in the order in which they
    /// ended.
    pub fn tree_calls(&self) -> Vec<(&Self, &Call)> {
        let all = self.tree().flat_map(|run| run.calls.iter().map(move |call| (run, call)));
        let mut calls: Vec<_> = all.collect();
        if !self.family.runs.is_empty() {
            calls.sort_by_key(|(_, call)| (call.ended.is_none(), call.ended));
        }
        calls
    }

    /// How many replies it and its children have had.
    pub fn replies(&self) -> usize {
        self.steps.len() + self.family.children.iter().map(|it| it.spent.steps).sum::<usize>()
    }

    /// False for a child without tools, which works from the answers of others and can cite none
    /// of their sources.
    pub(crate) fn finds_its_own_facts(&self) -> bool {
        self.start.parent.is_none() || self.start.briefing.tools != Some(Vec::new())
    }

    /// The calls of the rest of its tree, as it was last told of them.
    pub(crate) fn sibling_calls(&self) -> impl Iterator<Item = PastCall> {
        self.family.told.iter().map(|told| told.call.clone())
    }

    pub(crate) fn make(&mut self, next: &Move) {
        let family = &mut self.family;
        match next {
            Move::Opened(id, role) => {
                let (id, role, spent) = (id.clone(), *role, Spent::default());
                family.children.push(Child { id, role, spent, verdict: None, forgiven: 0 });
            }
            Move::Spent { child, total, clock } => {
                if let Some(child) = family.children.get_mut(*child) {
                    child.spent = *total;
                }
                let all: Spent = family.children.iter().map(|child| child.spent).sum();
                (family.clock, self.worked) = (*clock, *clock);
                (self.usage, self.cache, self.cost) = (all.usage, all.cache, all.cost);
            }
            Move::Planned(jobs) => family.plan.clone_from(jobs),
            Move::Closed(child, verdict) => {
                if let Some(child) = family.children.get_mut(*child) {
                    child.verdict = Some(verdict.clone());
                }
            }
            Move::Concluded(answer) => family.answer = Some(answer.clone()),
            Move::Retried => family.retry(),
            Move::Allowed(allowance) => allowance.apply(&mut self.start),
            Move::Told(calls) => calls.iter().for_each(|call| family.learn(call)),
        }
    }
}

impl Family {
    fn retry(&mut self) {
        self.answer = None;
        for child in &mut self.children {
            child.forgiven = child.spent.steps;
            match (child.role, &child.verdict) {
                (Role::Summary, _) | (Role::Checker(_), Some(Verdict::Failed(_))) => {
                    child.verdict = Some(Verdict::Withdrawn);
                }
                // The same run goes on, so that it repeats none of its effects.
                (_, Some(Verdict::Failed(_))) => child.verdict = None,
                _ => {}
            }
        }
    }

    fn learn(&mut self, news: &SiblingCall) {
        match self.told.iter_mut().find(|known| (&known.run, known.id) == (&news.run, news.id)) {
            Some(known) => known.clone_from(news),
            None => self.told.push(news.clone()),
        }
    }
}

impl Allowance {
    fn apply(&self, start: &mut Start) {
        let (Share { steps, tokens, cost, seconds }, briefing) = (self.most, &mut start.briefing);
        (briefing.max_steps, briefing.max_tokens) = (Some(steps), tokens);
        (briefing.max_cost, briefing.max_seconds) = (cost, seconds);
        start.earlier_replies = self.other_replies;
    }
}
