//! What `run`, `resume` and `call` say when a run has stopped.

use console::style;
use paddock_agent::run::{Call, CallStatus, Goal, Run, Status};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{arguments, counted, duration, refusal, tree};
use crate::exit::Exit;
use crate::output;
use crate::text::{inert, inert_line};

/// The `--json` form of a run.
#[derive(Serialize, ToSchema)]
pub(crate) struct Report<'a> {
    run_id: &'a str,
    status: String,
    final_answer: Option<&'a str>,
    error: Option<&'a str>,
    approvals: Vec<&'a str>,
    tool_calls: Vec<ToolCall<'a>>,
    estimated_tokens: u64,
    cost: Option<f64>,
    duration_ms: u128,
    session: Option<&'a str>,
    warnings: &'a [String],
}

#[derive(Serialize, ToSchema)]
struct ToolCall<'a> {
    name: &'a str,
    params: Value,
    /// `ok`, `error`, `denied`, `waiting` or `unknown`.
    #[schema(value_type = String)]
    status: CallStatus,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    refusals: Vec<String>,
}

impl<'a> Report<'a> {
    pub(crate) fn of(run: &'a Run) -> Self {
        let tool_call = |(run, call): (&Run, &'a Call)| ToolCall {
            name: &call.name,
            params: call.args().cloned().unwrap_or_else(|| arguments(call).into()),
            status: standing(run, call),
            refusals: call.refusals().map(|access| refusal(call, access)).collect(),
        };
        Self {
            run_id: &run.id,
            status: run.status().to_string(),
            final_answer: run.answer(),
            error: run.error(),
            approvals: run
                .tree()
                .flat_map(Run::open_approvals)
                .map(|approval| approval.ask.id.as_str())
                .collect(),
            tool_calls: tree::calls(run)
                .into_iter()
                .filter(|(_, call)| call.purpose.is_none())
                .map(tool_call)
                .collect(),
            estimated_tokens: run.tokens(),
            cost: run.cost,
            duration_ms: run.worked.as_millis(),
            session: run.start.session.as_deref(),
            warnings: &run.warnings,
        }
    }

    /// With the status that the store gives it, which knows of queues and dead processes.
    pub(crate) fn with_status(self, status: &str) -> Self {
        Self { status: status.to_owned(), ..self }
    }
}

/// A call's status, where one that was left in the middle of a side effect is `unknown`.
pub(crate) fn standing(run: &Run, call: &Call) -> CallStatus {
    let abandoned =
        run.ending.is_some() && call.outcome.is_none() && call.unanswered_effect().is_some();
    if abandoned { CallStatus::Unknown } else { call.status() }
}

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
        tree::calls(run).into_iter().filter(|(_, call)| call.status() == CallStatus::Unknown)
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
        output::note(&format!("  paddock approvals show|approve|deny {}", ask.id));
    }
    if matches!(run.status(), Status::Waiting | Status::Cancelled) {
        output::note(&format!("The run is {}. To go on: paddock resume {id}", run.status()));
    } else if !matches!(run.start.goal, Goal::Call { .. }) {
        output::note(&style(totals(run)).dim().for_stderr().to_string());
    }
}

/// One line of a run's id, status and totals.
pub(crate) fn totals(run: &Run) -> String {
    let cost = run.cost.map(|cost| format!(", cost {cost:.4}")).unwrap_or_default();
    let (steps, took) = (counted(run.replies(), "step"), duration(run.worked));
    format!("run {} {}: {steps}, {} tokens{cost}, {took}", run.id, run.status(), run.tokens())
}
