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
