//! How runs and their results look at a terminal.

pub(crate) mod diff;
pub(crate) mod eval;
pub(crate) mod events;
mod markdown;
mod pager;
pub(crate) mod progress;
pub(crate) mod releases;
pub(crate) mod report;
pub(crate) mod trace;
pub(crate) mod tree;
pub(crate) mod undo;
pub(crate) mod wrap;

use std::time::Duration;

use paddock_agent::run::Run;
use paddock_harness::text::{counted, inert_line};

/// The start of `text`, on one line and safe for a terminal.
pub(crate) fn glimpse(text: &str, characters: usize) -> String {
    let start: String = text.trim().chars().take(characters * 4).collect();
    let words = start.split_whitespace().collect::<Vec<_>>().join(" ");
    let more = words.chars().nth(characters).is_some() || start.len() < text.trim().len();
    format!("{}{}", inert_line(&format!("{words:.characters$}")), if more { "…" } else { "" })
}

/// Such as `12 ms` or `3.4 s`.
pub(crate) fn duration(took: Duration) -> String {
    match took.as_millis() {
        millis @ ..1000 => format!("{millis} ms"),
        _ => format!("{:.1} s", took.as_secs_f64()),
    }
}

/// A table's cell for a figure that may be unknown.
pub(crate) fn figure(value: Option<f64>, digits: usize, unit: &str) -> String {
    value.map_or_else(|| "-".to_owned(), |value| format!("{value:.digits$}{unit}"))
}

/// One line of a run's id, status and totals.
pub(crate) fn totals(run: &Run) -> String {
    let cost = run.cost.map(|cost| format!(", cost {cost:.4}")).unwrap_or_default();
    let (steps, took) = (counted(run.replies(), "step"), duration(run.worked));
    format!("run {} {}: {steps}, {} tokens{cost}, {took}", run.id, run.status(), run.tokens())
}
