//! What `run`, `resume` and `call` say when a run has stopped.

use console::style;
use paddock_agent::run::{CallStatus, Goal, Run, Status};
use paddock_harness::Report;
use paddock_harness::text::{inert, inert_line};

use super::totals;
use crate::exit::Exit;
use crate::output;

/// Prints the result of `run`, and what to do next. `streamed`: its last reply is on the screen.
pub(crate) fn print(run: &Run, json: bool, streamed: bool) -> Exit {
    let last_reply = run.steps.last().map(|step| step.reply.text.as_str());
    if json {
        output::print_json(&Report::of(run));
    } else if let Some(answer) =
        run.answer().filter(|answer| !(streamed && last_reply == Some(answer)))
    {
        output::print(&inert(answer));
    }
    if let Some(error) = run.error() {
        output::error(error.strip_prefix("Error: ").unwrap_or(error));
    }
    for (run, call) in
        run.tree_calls().into_iter().filter(|(_, call)| call.status() == CallStatus::Unknown)
    {
        output::warn(&format!(
            "nobody knows whether call {} ({}) took effect; find out, then say so with `paddock runs settle {}`",
            call.id, call.name, run.id
        ));
    }
    advise(run);
    match run.status() {
        Status::Finished => Exit::Done,
        Status::Waiting => Exit::Waiting,
        Status::Limit => Exit::Limit,
        _ => Exit::Failed,
    }
}

fn advise(run: &Run) {
    let id = &run.id;
    for approval in
        run.tree().flat_map(Run::open_approvals).filter(|_| run.status() == Status::Waiting)
    {
        let (ask, tool) = (&approval.ask, approval.ask.attempt().map_or("the run", |it| &it.tool));
        output::note(&format!("{tool} waits for a person: {}", inert_line(&ask.reason)));
        output::note(&format!("  To see it:    paddock approvals show {}", ask.id));
        output::note(&format!("  To allow it:  paddock approvals approve {}", ask.id));
        output::note(&format!("  To refuse it: paddock approvals deny {}", ask.id));
    }
    if matches!(run.status(), Status::Waiting | Status::Cancelled) {
        output::note(&format!("The run is {}. To go on: paddock resume {id}", run.status()));
    } else if !matches!(run.start.goal, Goal::Call { .. }) {
        output::note(&style(totals(run)).dim().for_stderr().to_string());
    }
}
