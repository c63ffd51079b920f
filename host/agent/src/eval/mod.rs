//! Evaluation: cases, the judging of a run against one, and reports. There is no I/O here.

mod approvals;
mod case;
mod compare;
mod expect;
mod junit;
mod recorded;
mod report;
#[cfg(test)]
mod tests;
mod text;

use crate::run::{Call, Run};
pub use approvals::{Approvals, Response};
pub use case::{Case, Suite};
pub use compare::Regression;
pub use expect::{Expect, ExpectedCall, ExpectedFile, FileState};
pub use report::{CaseReport, Report, ReportError, Totals, Trial};
pub use text::{ExpectedText, Pattern};

/// Keeps what a case leaves unsaid out of its YAML.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The calls that the model asked for, directly or through a tool, in `run` and in its children.
fn model_calls(run: &Run) -> impl Iterator<Item = &Call> {
    let by_model = |run: &Run| run.start.parent.is_none() || !run.steps.is_empty();
    let calls = run.tree_calls().into_iter().filter(move |(run, _)| by_model(run));
    calls.map(|(_, call)| call).filter(|call| call.purpose.is_none() || call.caller().is_some())
}
