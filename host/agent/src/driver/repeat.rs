//! Notices a model that goes round in circles.

use crate::gate::Gate;
use crate::run::{Call, Choice, Deed, Outcome, Run, Step};

/// How many calls back a repeat is looked for.
const WINDOW: usize = 3;

/// Whether `call` is identical to one of the last few, with nothing changed since.
pub(super) fn is_repeat(run: &Run, call: &Call, gate: &dyn Gate) -> bool {
    let recent = run.calls.iter().take(call.id.0.saturating_sub(1)).rev();
    for earlier in recent
        .filter(|it| it.purpose.is_none() && it.outcome != Some(Outcome::Repeated))
        .take(WINDOW)
    {
        if earlier.name == call.name && earlier.arguments == call.arguments {
            return !worth_another_try(earlier) && gate.changed_inputs(earlier).is_empty();
        }
        if changed_something(earlier) {
            return false;
        }
    }
    false
}

/// A person's no to an equal call under the same caller, so that a loop cannot ask again and again.
pub(super) fn declined_before(run: &Run, call: &Call) -> Option<Outcome> {
    let outermost = |call: &Call| run.callers(call.id).last().map(|it| it.id);
    let caller = outermost(call)?;
    run.approvals.iter().find_map(|approval| {
        let Choice::No(reason) = &approval.answer.as_ref()?.0.choice else { return None };
        let earlier = run.call(approval.ask.call()?).filter(|it| it.id < call.id)?;
        let is_equal = earlier.name == call.name && earlier.arguments == call.arguments;
        (is_equal && outermost(earlier) == Some(caller)).then(|| Outcome::Declined(reason.clone()))
    })
}

/// Whether every call of `step` was a repeat.
pub(super) fn only_repeats(run: &Run, step: &Step) -> bool {
    let calls = run.calls_of(step);
    !calls.is_empty() && calls.iter().all(|call| call.outcome == Some(Outcome::Repeated))
}

/// The repeat of an unknown effect is the gate's to put to a person.
fn worth_another_try(call: &Call) -> bool {
    matches!(call.outcome, Some(Outcome::Expired | Outcome::Conflict(_) | Outcome::Unknown(_)))
}

/// A program may leave files in its cache, which no diff shows.
fn starts_programs(call: &Call) -> bool {
    call.accesses.iter().any(|it| matches!(it.deed, Deed::Exec(_)))
}

/// Judged by what the call did. One that has yet to end may still do anything.
fn changed_something(call: &Call) -> bool {
    let only_reads = call.beginning.as_ref().is_some_and(|it| it.read_only);
    call.landed().is_some()
        || call.held.is_some()
        || call.first_effect().is_some()
        || starts_programs(call)
        || (call.outcome.is_none() && !only_reads)
}
