//! Whether an ask can still be answered, from whichever front end.

use jiff::Timestamp;
use paddock_agent::run::{Answer, Approval, Ask, Choice};
use paddock_store::Summary;

use super::selection::select;
use crate::error::Unanswerable;

/// `root` is the run at the top of the tree that asks.
pub(crate) fn check_answerable(
    approval: &Approval,
    root: &Summary,
    choice: &Choice,
) -> Result<(), Unanswerable> {
    let Ask { id, expires, scopes, .. } = &approval.ask;
    let id = id.clone();
    if let Some((Answer { by, .. }, at)) = approval.answer.clone() {
        Err(Unanswerable::Decided { id, approved: approval.granted(), by, at })
    } else if approval.expired(Timestamp::now()) {
        Err(Unanswerable::Expired(id, *expires))
    } else if approval.moot {
        Err(Unanswerable::Moot(id))
    } else if root.has_withdrawn_its_asks() {
        Err(Unanswerable::Cancelled(id))
    } else if scopes.is_empty() && matches!(choice, Choice::Run | Choice::Always) {
        Err(Unanswerable::AskedEveryTime(id))
    } else {
        check_selection(&approval.ask, choice)
    }
}

/// Refuses a yes to some files, unless those can land by themselves.
pub(super) fn check_selection(ask: &Ask, choice: &Choice) -> Result<(), Unanswerable> {
    let Choice::Only(paths) = choice else { return Ok(()) };
    let selected = match ask.proposal() {
        Some(proposal) => select(&proposal.changes, paths).map(drop),
        None => Err("only a review at a run's end can be taken in part; say yes or no".to_owned()),
    };
    selected.map_err(|problem| Unanswerable::Selection(ask.id.clone(), problem))
}
