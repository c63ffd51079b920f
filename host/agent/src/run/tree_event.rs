//! The events that tie a tree of runs together. This is a stored format.

use std::iter::Sum;
use std::time::Duration;

use paddock_policy::PastCall;
use serde::{Deserialize, Serialize};

use super::CallId;
use super::job::Job;
use crate::model::{CacheUsage, Usage};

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
    Told(Vec<SiblingCall>),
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

/// A call of another run of the tree, as rules see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SiblingCall {
    pub(crate) run: String,
    pub(crate) id: CallId,
    pub(crate) call: PastCall,
}

/// What a child has used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spent {
    /// Replies from the model.
    pub steps: usize,
    /// Their tokens.
    pub usage: Usage,
    /// How many of them the provider's cache held or took.
    #[serde(default, skip_serializing_if = "CacheUsage::is_empty")]
    pub cache: CacheUsage,
    /// Their price.
    pub cost: Option<f64>,
    /// Working time.
    pub worked: Duration,
}

impl Sum for Spent {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            steps: sum.steps.saturating_add(part.steps),
            usage: Usage {
                input: sum.usage.input.saturating_add(part.usage.input),
                output: sum.usage.output.saturating_add(part.usage.output),
            },
            cache: sum.cache.plus(part.cache),
            cost: sum.cost.into_iter().chain(part.cost).reduce(|sum, part| sum + part),
            worked: sum.worked.saturating_add(part.worked),
        })
    }
}

/// An amount of each thing that is limited. `None` is without limit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Share {
    pub(crate) steps: usize,
    pub(crate) tokens: Option<u64>,
    pub(crate) cost: Option<f64>,
    pub(crate) seconds: Option<f64>,
}

/// How far a child may go, counted from its start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub(crate) most: Share,
    /// The replies of the rest of the tree and its conversation, by which a script finds its place.
    pub(crate) other_replies: usize,
}
