//! How runs, tools and plugins are shown to people and to scripts.

pub(crate) mod diff;
pub(crate) mod plugin;
pub(crate) mod plugin_line;
pub(crate) mod preparation;
pub(crate) mod progress;
pub(crate) mod report;
pub(crate) mod timeline;
pub(crate) mod tool;
mod touched;
pub(crate) mod trace;
pub(crate) mod tree;

use std::time::Duration;

use jiff::Timestamp;
use paddock_agent::model::Arguments;
use paddock_agent::run::{Access, Call};

use crate::text::inert_line;

/// The start of `text`, on one line and safe for a terminal.
pub(crate) fn glimpse(text: &str, characters: usize) -> String {
    let start: String = text.trim().chars().take(characters * 4).collect();
    let words = start.split_whitespace().collect::<Vec<_>>().join(" ");
    let more = words.chars().nth(characters).is_some() || start.len() < text.trim().len();
    format!("{}{}", inert_line(&format!("{words:.characters$}")), if more { "…" } else { "" })
}

/// A call's arguments as the model wrote them.
pub(crate) fn arguments(call: &Call) -> String {
    match &call.arguments {
        Arguments::Json(args) => args.to_string(),
        Arguments::Cut(text) | Arguments::Malformed { text, .. } => text.clone(),
    }
}

/// A refusal for the operator, with the grant that would have allowed it.
pub(crate) fn refusal(call: &Call, Access { deed, decision }: &Access) -> String {
    let mut line = format!("refused: {deed}: {}", decision.reason);
    if let Some((grant, beginning)) = decision.missing_grant.as_ref().zip(call.beginning.as_ref()) {
        line += &format!("; to allow it, add under `plugins.{}`: {grant}", beginning.plugin);
    }
    inert_line(&line).into_owned()
}

fn between(start: Timestamp, end: Timestamp) -> Duration {
    end.duration_since(start).unsigned_abs()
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

/// Such as `1 step` or `2 steps`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
