//! What `run`, `resume` and `call` say when a run has stopped.

use console::style;
use paddock_agent::run::{Ask, CallStatus, Goal, Run, Status};
use paddock_harness::Report;
use paddock_harness::text::{inert, inert_line};

use super::{markdown, totals};
use crate::exit::Exit;
use crate::output;

/// Prints the result of `run`, and what to do next. `streamed`: its last reply is on the screen.
pub(crate) fn print(run: &Run, json: bool, streamed: bool) -> Exit {
    let exit = print_result(run, json, streamed);
    advise(run);
    exit
}

/// The same, without what to do next.
pub(crate) fn print_result(run: &Run, json: bool, streamed: bool) -> Exit {
    let last_reply = run.steps.last().map(|step| step.reply.text.as_str());
    if json {
        output::print_json(&Report::of(run));
    } else if run.start.output_schema.is_some() {
        run.output().iter().for_each(output::print_json);
    } else if let Some(answer) =
        run.answer().filter(|answer| !(streamed && last_reply == Some(answer)))
    {
        if markdown::is_rendered() && !matches!(run.start.goal, Goal::Call { .. }) {
            markdown::print(answer);
        } else {
            output::print(&inert(answer));
        }
    }
    conclude(run)
}

/// Says on stderr what went wrong, if anything did.
pub(crate) fn conclude(run: &Run) -> Exit {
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
    match run.status() {
        Status::Finished => Exit::Done,
        Status::Waiting => Exit::Waiting,
        Status::Limit => Exit::Limit,
        _ => Exit::Failed,
    }
}

/// Says how to go on from a shell, or else gives the run's totals.
pub(crate) fn advise(run: &Run) {
    let id = &run.id;
    let can_be_answered = |ask: &&Ask| match run.status() {
        Status::Waiting => true,
        Status::Limit | Status::Failed => ask.proposal().is_some(),
        _ => false,
    };
    let asks = run.tree().flat_map(Run::open_approvals).map(|approval| &approval.ask);
    asks.filter(can_be_answered).for_each(advise_on);
    if run.status() == Status::Cancelled && run.holds_changes() {
        output::note("Its changes are held, and none has landed.");
    } else if run.error().is_some() && run.holds_changes() && run.open_approvals().next().is_none()
    {
        output::note(&format!(
            "Its changes are still held. To go on from them: paddock resume {id}"
        ));
    }
    if matches!(run.status(), Status::Waiting | Status::Cancelled) {
        output::note(&format!("The run is {}. To go on: paddock resume {id}", run.status()));
    } else if !matches!(run.start.goal, Goal::Call { .. }) {
        print_totals(run);
    }
}

pub(crate) fn print_totals(run: &Run) {
    output::note(&style(totals(run)).dim().for_stderr().to_string());
}

/// Says what waits for a person, and how to answer it.
pub(crate) fn advise_on(ask: &Ask) {
    let (id, tool) = (&ask.id, ask.tool().unwrap_or("the run"));
    output::note(&format!("{tool} waits for a person: {}", inert_line(&ask.reason)));
    output::note(&format!("  To see it:    paddock approvals show {id}"));
    output::note(&format!("  To allow it:  paddock approvals approve {id}"));
    if ask.proposal().is_some() {
        output::note(&format!("  To take some: paddock approvals approve {id} --only PATH..."));
        output::note(&format!("  To send back: paddock approvals deny {id} --reason COMMENT"));
    }
    output::note(&format!("  To refuse it: paddock approvals deny {id}"));
}
