//! The events that tie a tree of runs together, and the state that they fold to.

use std::time::Duration;

use paddock_policy::PastCall;
use serde::{Deserialize, Serialize};

use super::{Allowance, Job, Spent};
use crate::run::{CallId, Run};
use crate::store::{Store, StoreError};

/// One thing that happened in a tree. Children are numbered from 0, in the order of their opening.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Move {
    /// The root is about to start a child with this id. It is saved before the child is.
    Opened(String, Role),
    /// A child stopped.
    Spent {
        /// Which.
        child: usize,
        /// All that it has used so far.
        total: Spent,
        /// How long the tree has worked.
        clock: Duration,
    },
    /// The model's plan is valid. These are its subtasks, in the order of the queue.
    Planned(Vec<Job>),
    /// A child has ended, and this is what the root makes of it.
    Closed(usize, Verdict),
    /// Nothing is left to do, and this is the root's answer.
    Concluded(String),
    /// A person resumed a root that had failed, so what failed gets a fresh chance.
    Retried,
    /// In a child: it may go on this far.
    Allowed(Allowance),
    /// In a child: other runs of the tree have begun or ended these calls.
    Told(Vec<KinCall>),
}

/// What a child is for. A number is a job's place in its route.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// It splits the task.
    Planner,
    /// It is one try at a job.
    Worker(usize),
    /// It calls the tool that checks that try.
    Checker(usize),
    /// It has the model judge that try.
    Judge(usize),
    /// It writes a plan's final answer.
    Summary,
}

impl Role {
    /// The role whose work this one does or checks.
    pub fn lane(self) -> Self {
        match self {
            Self::Checker(job) | Self::Judge(job) => Self::Worker(job),
            own => own,
        }
    }
}

/// What the root makes of a child that has ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// The work stands, so far.
    Accepted,
    /// The work falls short for this reason, and the model may try again.
    Rejected(String),
    /// It could not be done or checked, for this reason.
    Failed(String),
    /// It no longer counts, and another child takes its role.
    Withdrawn,
}

/// A child, as its root knows it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Child {
    /// Its run's id.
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
    pub(super) fn steps(&self) -> usize {
        self.spent.steps.saturating_sub(self.forgiven)
    }
}

/// A call of another run of the tree, as rules see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KinCall {
    pub(super) run: String,
    pub(super) id: CallId,
    pub(super) call: PastCall,
}

/// A run's part in a tree. It is empty for a run that stands alone.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Family {
    /// A root's children, in the order of their opening.
    pub children: Vec<Child>,
    /// Their runs, in the same order. These are not folded: [`gather`] fetches them.
    pub runs: Vec<Run>,
    pub(super) plan: Vec<Job>,
    /// Children that work together count once, and waits for a person not at all.
    pub(super) clock: Duration,
    pub(crate) answer: Option<String>,
    pub(super) told: Vec<KinCall>,
}

impl Run {
    /// The id of the run at the top of its tree, which may be its own.
    pub fn root(&self) -> &str {
        self.start.parent.as_deref().unwrap_or(&self.id)
    }

    /// This run, and then its children if they were [gathered](gather).
    pub fn tree(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.family.runs.iter().filter(|run| run.events > 0))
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
    pub(crate) fn calls_of_kin(&self) -> impl Iterator<Item = PastCall> {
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

    fn learn(&mut self, news: &KinCall) {
        match self.told.iter_mut().find(|known| (&known.run, known.id) == (&news.run, news.id)) {
            Some(known) => known.clone_from(news),
            None => self.told.push(news.clone()),
        }
    }
}

/// `run` with the runs of its children. One that was opened and never saved has no events.
pub async fn gather(store: &dyn Store, mut run: Run) -> Result<Run, StoreError> {
    run.family.runs.clear();
    for Child { id, .. } in &run.family.children {
        run.family.runs.push(Run::fold(id, &store.records(id).await?));
    }
    Ok(run)
}
