//! Notices a model that goes round in circles.

use crate::gate::Gate;
use crate::run::{Call, Outcome, Run, Step};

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

/// Whether every call of `step` was a repeat.
pub(super) fn only_repeats(run: &Run, step: &Step) -> bool {
    let calls = run.calls_of(step);
    !calls.is_empty() && calls.iter().all(|call| call.outcome == Some(Outcome::Repeated))
}

/// The repeat of an unknown effect is the gate's to put to a person.
fn worth_another_try(call: &Call) -> bool {
    matches!(call.outcome, Some(Outcome::Expired | Outcome::Conflict(_) | Outcome::Unknown(_)))
}

/// Judged by what the call did. One that has yet to end may still do anything.
fn changed_something(call: &Call) -> bool {
    let only_reads = call.beginning.as_ref().is_some_and(|it| it.read_only);
    call.landed().is_some()
        || call.held.is_some()
        || call.effects().next().is_some()
        || (call.outcome.is_none() && !only_reads)
}
