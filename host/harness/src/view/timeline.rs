//! The story of a run as JSON, for scripts and the page.

use paddock_agent::observation;
use paddock_agent::run::{Approval, Call, Event, Outcome, Record, Run, Step};
use serde_json::{Value, json};

use super::report::{Report, standing};
use super::touched::Touched;
use super::{between, tree};

/// The report of `run`, with everything that [`Trace`](super::trace::Trace) shows.
pub(crate) fn to_json(run: &Run) -> Value {
    let call = |call: &Call| {
        json!({
            "id": call.id,
            "name": call.name,
            "params": call.args(),
            "status": standing(run, call),
            "observation": call.outcome.as_ref().map(|_| observation(run, call)),
            "plugin": call.beginning.as_ref().map(|it| &it.plugin),
            "digest": call.beginning.as_ref().map(|it| &it.digest),
            "duration_ms": call.began.zip(call.ended).map(|(began, ended)| between(began, ended).as_millis()),
            "retries": call.retries,
            "cached": matches!(call.outcome, Some(Outcome::Cached(_))),
            "purpose": call.purpose.map(|purpose| purpose.to_string()),
            "touched": Touched::by(call),
            "accesses": call.accesses,
            "changes": call.staged.as_ref().map(|it| &it.changes),
            "undone": call.undone,
            "settlement": call.settlement,
        })
    };
    let step = |step: &Step| {
        json!({
            "model": step.model,
            "thought": step.reply.thought,
            "text": step.reply.text,
            "calls": run.calls_of(step).iter().map(|call| call.id).collect::<Vec<_>>(),
            "tokens": step.usage,
            "cache": step.reply.cache,
            "cost": step.cost,
            "duration_ms": between(step.requested, step.replied).as_millis(),
            "retries": step.faults,
            "layers": step.layer_tokens().collect::<Value>(),
            "counted": step.fit.tokens.is_some(),
            "budget": step.fit.budget,
            "left_out": step.fit.left_out,
            "sent_back": step.sent_back,
        })
    };
    let ask = |approval @ Approval { ask, answer, asked, .. }: &Approval| {
        let (answer, decided) = answer.as_ref().map(|(answer, at)| (answer, at)).unzip();
        json!({
            "id": ask.id,
            "call": ask.call(),
            "reason": ask.reason,
            "asked": asked,
            "open": approval.is_open(),
            "answer": answer,
            "decided": decided,
        })
    };
    let mut report = json!(Report::of(run));
    let more = [
        ("task", json!(run.start.goal.to_string())),
        ("started", json!(run.started)),
        ("release", json!(run.start.release)),
        ("retries", json!(run.pending_faults())),
        ("phase", json!(run.phase())),
        ("marks", json!(run.marks)),
        (
            "cache",
            json!({ "read": run.cache.read, "written": run.cache.written, "hit_rate": run.cache_hit_rate() }),
        ),
        ("steps", run.steps.iter().map(step).collect()),
        ("calls", run.asked_calls().map(call).collect()),
        ("host_calls", run.calls.iter().filter(|it| it.purpose.is_some()).map(call).collect()),
        ("summary", json!(run.summary)),
        ("passages", json!(run.reference.as_ref().map(|it| &it.passages))),
        ("parent", json!(run.start.parent)),
        ("route", tree::to_json(run)),
        ("asks", run.approvals.iter().map(ask).collect()),
    ];
    more.into_iter().for_each(|(key, value)| report[key] = value);
    report
}

/// The last request that was sent for step `number`.
pub(crate) fn request_of(records: &[Record], number: usize) -> Option<Value> {
    let mut run = Run::default();
    let mut found = false;
    for record in records {
        run.apply(record);
        found |= run.steps.len() + 1 == number && matches!(record.event, Event::Requested { .. });
        if run.steps.len() >= number {
            break;
        }
    }
    found.then_some(run.request)
}
