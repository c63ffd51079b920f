//! The answers to an ask, and the trait of whoever gives them while a run goes on.

use async_trait::async_trait;
use paddock_agent::run::{self, Choice};
use paddock_agent::{Form, FormAnswer};

use super::view::ApprovalView;
use crate::os;

/// A person's decision on an ask.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// Yes, to exactly what the ask shows.
    Approve,
    /// Yes, and to the ask's scopes for the rest of the run.
    ApproveForRun,
    /// Yes, and to the ask's scopes from now on.
    ApproveAlways,
    /// Yes, to these files or folders of a review. Its other changes are discarded.
    ApproveOnly(Vec<String>),
    /// No, with any reason for the model to read. A reason sends a review back to the agent, which
    /// goes on from its changes. Without one they are discarded.
    Deny(Option<String>),
}

impl Answer {
    /// The form that a run stores, which says who decided.
    pub(crate) fn by(self, by: String) -> run::Answer {
        let choice = match self {
            Self::Approve => Choice::Once,
            Self::ApproveForRun => Choice::Run,
            Self::ApproveAlways => Choice::Always,
            Self::ApproveOnly(paths) => Choice::Only(paths),
            Self::Deny(reason) => Choice::No(reason.filter(|it| !it.trim().is_empty())),
        };
        run::Answer { choice, by }
    }
}

/// Answers asks as they come, so that a run need not stop for them. Implement it with
/// `#[async_trait]`.
///
/// If the config has an `approvals.command`, that is asked first.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Decides on `ask`. With `None` the run stops and waits for [`answer`](crate::Harness::answer).
    ///
    /// The future is dropped if the run is cancelled.
    async fn answer(&self, ask: &ApprovalView) -> Option<Answer>;

    /// Answers a question that an MCP server asks during a call. A form cannot wait, so with `None`
    /// the server goes on without an answer.
    async fn fill_in(&self, _form: &Form) -> Option<FormAnswer> {
        None
    }

    /// Who decides, for the record.
    fn name(&self) -> String {
        this_user("application")
    }
}

/// The account that this process runs as, and the way by which it answers.
pub fn this_user(through: &str) -> String {
    format!("{} ({through})", os::account())
}
