//! Whether an ask can still be answered, from whichever front end.

use jiff::Timestamp;
use paddock_agent::run::{Answer, Approval, Ask, Choice};

use crate::store::Summary;

/// Why an answer is not taken. The front end adds the cure.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unanswerable {
    #[error("{id} was already {verb} by {by} at {at:.0}")]
    Decided { id: String, verb: &'static str, by: String, at: Timestamp },
    #[error("{0} expired at {1:.0}")]
    Expired(String, Timestamp),
    #[error("{0} no longer waits, because its run has moved on")]
    Moot(String),
    #[error("the run of {0} was cancelled")]
    Cancelled(String),
    #[error("{0} is asked every time, so a yes cannot be remembered")]
    AskedEveryTime(String),
}

/// `root` is the run at the top of the tree that asks.
pub(crate) fn check_answerable(
    approval: &Approval,
    root: &Summary,
    choice: &Choice,
) -> Result<(), Unanswerable> {
    let Ask { id, expires, scopes, .. } = &approval.ask;
    let id = id.clone();
    if let Some((Answer { by, .. }, at)) = approval.answer.clone() {
        let verb = if approval.granted() { "approved" } else { "denied" };
        Err(Unanswerable::Decided { id, verb, by, at })
    } else if approval.expired(Timestamp::now()) {
        Err(Unanswerable::Expired(id, *expires))
    } else if approval.moot {
        Err(Unanswerable::Moot(id))
    } else if root.has_withdrawn_its_asks() {
        Err(Unanswerable::Cancelled(id))
    } else if scopes.is_empty() && matches!(choice, Choice::Run | Choice::Always) {
        Err(Unanswerable::AskedEveryTime(id))
    } else {
        Ok(())
    }
}
