//! What the model is told about a call.

use std::borrow::Cow;

use paddock_policy::Basis;

use crate::model::Arguments;
use crate::prompts::say;
use crate::run::{Call, CallStatus, Choice, Deed, Outcome, Run};

/// The most notes of one sort that follow a result.
const NOTES: usize = 3;

/// The result of `call` in words: the tool's own, and then whatever the host must add.
pub fn observation<'a>(run: &Run, call: &'a Call) -> Cow<'a, str> {
    let Some(outcome) = &call.outcome else { return Cow::Borrowed("") };
    if let Some(reason) = &call.withheld {
        return say!("observations/withheld", reason = clause(reason)).into();
    }
    let mut text = match outcome.output() {
        Some(output) if output.trim().is_empty() => say!("observations/empty").into(),
        Some(output) => Cow::Borrowed(output),
        None => failure(call, outcome).into(),
    };
    for note in notes(run, call, outcome) {
        *text.to_mut() += &format!("\n{note}");
    }
    text
}

fn failure(call: &Call, outcome: &Outcome) -> String {
    match outcome {
        Outcome::Ok(message) | Outcome::Cached(message) | Outcome::Failed(message) => {
            say!("observations/failed", message = message)
        }
        Outcome::Denied(reason) => say!("observations/denied", reason = clause(reason)),
        Outcome::Declined(reason) => say!("observations/declined", reason = their(reason.as_ref())),
        Outcome::Rejected(reason) => say!("observations/rejected", reason = clause(reason)),
        Outcome::Expired => say!("observations/expired"),
        Outcome::Conflict(path) => say!("observations/conflict", path = path),
        Outcome::NoSuchTool(nearest) => {
            let mut text = say!("observations/no-such-tool", name = call.name);
            if !nearest.is_empty() {
                text += &format!(" {}", say!("observations/nearest", names = nearest.join(", ")));
            }
            text
        }
        Outcome::Invalid(mismatches) => {
            let lines = mismatches.iter().map(|it| {
                say!(
                    "observations/mismatch",
                    field = it.field,
                    expected = it.expected,
                    sent = it.sent
                )
            });
            let mismatches = lines.collect::<Vec<_>>().join("\n");
            say!("observations/invalid", name = call.name, mismatches = mismatches)
        }
        Outcome::Unreadable => match &call.arguments {
            Arguments::Malformed { problem, .. } => {
                say!("observations/malformed", problem = problem)
            }
            Arguments::Cut(_) | Arguments::Json(_) => say!("observations/cut"),
        },
        Outcome::Repeated => say!("observations/repeated"),
        Outcome::Unknown(reason) => match &call.settlement {
            None => say!("observations/unknown", reason = clause(reason)),
            Some(word) => {
                let note = word.note.as_ref().map(|note| format!(" {note}")).unwrap_or_default();
                if word.happened {
                    say!("observations/settled-happened", note = note)
                } else {
                    say!("observations/settled-not-happened", note = note)
                }
            }
        },
    }
}

/// The guest only ever sees an error code, so the reasons behind it are added here.
fn notes(run: &Run, call: &Call, outcome: &Outcome) -> Vec<String> {
    let mut notes = Vec::new();
    if matches!(outcome, Outcome::Ok(_) | Outcome::Failed(_)) {
        let by_rule = |basis: &Basis| matches!(basis, Basis::Rule(_) | Basis::BrokenRule(_));
        notes.extend(call.refusals().filter(|it| by_rule(&it.decision.basis)).take(NOTES).map(
            |it| {
                say!(
                    "observations/rule-refusal",
                    deed = it.deed,
                    reason = clause(&it.decision.reason)
                )
            },
        ));
        notes.extend(declined_steps(run, call).take(NOTES));
        // The tool may have kept a failure to itself.
        let with = |status| run.below(call.id).filter(move |it| it.status() == status).take(NOTES);
        notes.extend(with(CallStatus::Unknown).chain(with(CallStatus::Denied)).map(|it| {
            let result = format!("{:.300}", observation(run, it));
            say!("observations/nested-call", tool = it.name, result = result)
        }));
        if notes.is_empty() && outcome.output().is_none() && call.refusals().next().is_some() {
            notes.push(say!("observations/grant-refusal"));
        }
    }
    if outcome.output().is_none() && !matches!(outcome, Outcome::Unknown(_)) {
        notes.extend(
            call.effects()
                .take(NOTES)
                .map(|it| say!("observations/effect-sent", request = it.sent)),
        );
        let acted = run.nested_calls(call).filter(|it| it.may_have_acted()).count();
        if let Some(tool) = call.nested_effect.as_ref().filter(|_| acted > 0) {
            notes.push(say!("observations/nested-effects", count = acted, tool = tool));
        }
    }
    notes
}

fn declined_steps(run: &Run, call: &Call) -> impl Iterator<Item = String> {
    run.approvals_of(call.id).filter_map(|approval| {
        let Choice::No(reason) = &approval.answer.as_ref()?.0.choice else { return None };
        let exec = approval.ask.exec().map(|it| Deed::Exec(it.exec.clone()));
        let deed = approval.ask.attempt().map(|it| Deed::Action(it.action.clone())).or(exec)?;
        Some(say!("observations/step-declined", deed = deed, reason = their(reason.as_ref())))
    })
}

fn their(reason: Option<&String>) -> String {
    let sentence = |reason: &String| say!("observations/declined-reason", reason = clause(reason));
    reason.map(|reason| format!(" {}.", sentence(reason))).unwrap_or_default()
}

/// `text` without the full stop that the template adds.
fn clause(text: &str) -> &str {
    text.trim_end().trim_end_matches('.')
}
