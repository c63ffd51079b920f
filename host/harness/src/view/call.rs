//! The parts of a call that several views show.

use std::time::Duration;

use jiff::Timestamp;
use paddock_agent::model::Arguments;
use paddock_agent::run::{Access, Call, CallStatus, Run};

use crate::text::inert_line;

/// A call's arguments as text, be they JSON or not.
pub fn arguments(call: &Call) -> String {
    match &call.arguments {
        Arguments::Json(args) => args.to_string(),
        Arguments::Cut(text) | Arguments::Malformed { text, .. } => text.clone(),
    }
}

/// A refusal for the operator, with the grant that would have allowed it.
pub fn refusal(call: &Call, Access { deed, decision }: &Access) -> String {
    let mut line = format!("refused: {deed}: {}", decision.reason);
    if let Some((grant, beginning)) = decision.missing_grant.as_ref().zip(call.beginning.as_ref()) {
        line += &format!("; to allow it, add under `plugins.{}`: {grant}", beginning.plugin);
    }
    inert_line(&line).into_owned()
}

/// A call's status, where one that was left in the middle of a side effect is `unknown`.
pub fn call_status(run: &Run, call: &Call) -> CallStatus {
    let abandoned =
        run.ending.is_some() && call.outcome.is_none() && call.unanswered_effect().is_some();
    if abandoned { CallStatus::Unknown } else { call.status() }
}

/// The time from `start` to `end`.
pub fn between(start: Timestamp, end: Timestamp) -> Duration {
    end.duration_since(start).unsigned_abs()
}
