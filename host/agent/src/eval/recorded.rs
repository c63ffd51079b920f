//! Turns a recorded run into a case.

use std::collections::{BTreeMap, BTreeSet};

use paddock_policy::{ChangeKind, GuestPath};

use super::{Approvals, Case, ExpectedCall, ExpectedFile, Response};
use crate::model::ScriptEntry;
use crate::run::{Call, CallStatus, Outcome, Review, Run, Status};

impl Case {
    /// A case that plays the replies of `run`, and expects what `run` did. It holds whatever
    /// private values were in the task, the calls and the answer.
    pub fn from_run(name: impl Into<String>, run: &Run) -> Self {
        let mut case = Self::new(name, run.start.goal.to_string());
        case.vars.clone_from(&run.start.vars);
        case.approvals = approvals(run);
        case.replies = Some(run.steps.iter().map(|step| ScriptEntry::from(&step.reply)).collect());
        case.expect.status = Some(run.status());
        case.expect.calls = run.asked_calls().filter_map(expected_call).collect();
        case.expect.asks = Some(run.approvals.len()).filter(|asks| *asks > 0);
        case.expect.files = changed_files(run);
        if run.status() == Status::Finished {
            case.expect.answer.contains = grounded_figures(run);
        }
        if run.start.review == Review::End {
            // A case is asked about each write as it comes, and never waits at its end.
            case.expect.asks = None;
            case.expect.status.take_if(|_| run.current_review().is_some());
        }
        case
    }
}

/// Each tool's last answer.
fn approvals(run: &Run) -> Approvals {
    let answered = run.approvals.iter().filter_map(|approval| {
        let response = match &approval.answer {
            Some(_) if approval.granted() => Response::Approve,
            Some(_) => Response::Deny,
            None => Response::Wait,
        };
        Some((approval.ask.tool()?.to_owned(), response))
    });
    let held = run.calls.iter().filter(|call| call.held.is_some());
    let tools: BTreeMap<_, _> =
        held.map(|call| (call.name.clone(), Response::Approve)).chain(answered).collect();
    if tools.is_empty() { Approvals::default() } else { Approvals::ByTool(tools) }
}

/// A slip that the model then put right is nothing to expect of it.
fn expected_call(call: &Call) -> Option<ExpectedCall> {
    let status = Some(call.status()).filter(|status| *status != CallStatus::Error)?;
    Some(ExpectedCall {
        tool: call.name.clone(),
        args: call.args()?.as_object()?.clone(),
        status: Some(status).filter(|status| *status != CallStatus::Ok),
    })
}

fn changed_files(run: &Run) -> BTreeMap<GuestPath, ExpectedFile> {
    let changes = run.calls.iter().flat_map(|call| {
        let held = call.held.iter().flat_map(|hold| &hold.changes);
        held.chain(call.landed().into_iter().flat_map(|staged| &staged.changes))
    });
    let shared = changes.filter(|it| !it.folder && it.path.segments().next() != Some(".state"));
    shared
        .map(|it| (it.path.clone(), ExpectedFile::existing(it.kind != ChangeKind::Deleted)))
        .collect()
}

/// The answer's figures that came from a tool. Another wording of a right answer has them too.
fn grounded_figures(run: &Run) -> Vec<String> {
    let outputs =
        run.calls.iter().filter_map(|call| call.outcome.as_ref().and_then(Outcome::output));
    let known: BTreeSet<&str> = outputs.flat_map(figures).collect();
    let mut grounded = figures(run.answer().unwrap_or_default());
    grounded.retain(|figure| known.contains(figure));
    grounded.into_iter().map(str::to_owned).collect()
}

/// The distinct numbers and codes in `text`, such as `45.50` and `A1001`, sorted.
pub(super) fn figures(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '.');
    let mut figures: Vec<&str> = (words.map(|word| word.trim_matches('.')))
        .filter(|word| word.contains(|c: char| c.is_ascii_digit()))
        .collect();
    figures.sort_unstable();
    figures.dedup();
    figures
}
