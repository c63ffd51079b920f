//! The timeline of a run as JSON, for scripts and the page.

use paddock_agent::observation;
use paddock_agent::run::{Approval, Call, Event, Outcome, Record, Run, Step};
use paddock_agent::workflow::{JobStatus, Role, Route, Tree};
use serde_json::{Value, json};

use super::call::{between, call_status};
use super::report::Report;
use super::touched::Touched;

/// The report of `run`, with everything that `runs show` prints.
pub fn to_json(run: &Run) -> Value {
    let call = |call: &Call| {
        json!({
            "id": call.id,
            "name": call.name,
            "params": call.args(),
            "status": call_status(run, call),
            "began": call.began,
            "observation": call.outcome.as_ref().map(|_| observation(run, call)),
            "plugin": call.beginning.as_ref().map(|it| &it.plugin),
            "digest": call.beginning.as_ref().map(|it| &it.digest),
            "duration_ms": call.began.zip(call.ended).map(|(began, ended)| between(began, ended).as_millis()),
            "retries": call.retries,
            "cached": matches!(call.outcome, Some(Outcome::Cached(_))),
            "purpose": call.purpose.map(|purpose| purpose.to_string()),
            "caller": call.caller(),
            "touched": Touched::by(call),
            "accesses": call.accesses,
            "changes": call.held.as_ref().map(|it| &it.changes).or(call.staged.as_ref().map(|it| &it.changes)),
            "held": call.held.is_some(),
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
            "estimated": step.reply.usage.is_none(),
            "cache": step.reply.cache,
            "cost": step.cost,
            "duration_ms": between(step.requested, step.replied).as_millis(),
            "retries": step.faults,
            "layers": step.layer_tokens().collect::<Value>(),
            "counted": step.fit.tokens.is_some(),
            "budget": step.fit.budget,
            "left_out": step.fit.left_out,
            "sent_back": step.sent_back,
            "steering": step.steering,
        })
    };
    let pending = |step: &Step| {
        json!({
            "model": step.model,
            "requested": step.requested,
            "retries": step.faults,
            "left_out": step.fit.left_out,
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
    let busy_child =
        run.tree().skip(1).find(|child| run.ending.is_none() && child.ending.is_none());
    let mut report = json!(Report::of(run));
    let more = [
        ("task", json!(run.start.goal.to_string())),
        ("started", json!(run.started)),
        ("release", json!(run.start.release)),
        ("retries", json!(run.pending_faults())),
        ("phase", json!(busy_child.unwrap_or(run).phase())),
        ("marks", json!(run.marks)),
        (
            "cache",
            json!({ "read": run.cache.read, "written": run.cache.written, "hit_rate": run.cache_hit_rate() }),
        ),
        ("steps", run.steps.iter().map(step).collect()),
        ("pending_step", json!(run.pending_step().map(pending))),
        ("calls", run.asked_calls().map(call).collect()),
        ("host_calls", run.calls.iter().filter(|it| it.purpose.is_some()).map(call).collect()),
        ("summary", json!(run.summary)),
        ("passages", json!(run.reference.as_ref().map(|it| &it.passages))),
        ("parent", json!(run.start.parent)),
        ("route", tree_to_json(run)),
        ("asks", run.approvals.iter().map(ask).collect()),
    ];
    more.into_iter().for_each(|(key, value)| report[key] = value);
    report
}

/// The last request that was sent for step `number`.
pub fn request_of(records: &[Record], number: usize) -> Option<Value> {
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

/// What the run `child` does for `root`, such as `stage review`.
pub fn title_of(child: &str, root: &Run) -> Option<String> {
    let role = root.family.children.iter().find(|it| it.id == child)?.role;
    Some(Tree::of(root)?.title(role))
}

/// The jobs and the children of `root`, or null if it follows no workflow or plan.
fn tree_to_json(root: &Run) -> Value {
    let Some(tree) = Tree::of(root) else { return Value::Null };
    let jobs = tree.jobs().iter().zip(tree.job_statuses()).map(|(job, status)| {
        let mut job = json!(job);
        (job["status"], job["reason"]) = (job_status(&status).into(), job_reason(&status).into());
        job
    });
    let saved =
        root.family.children.iter().zip(&root.family.runs).filter(|(_, run)| run.events > 0);
    let job_of = |role| match role {
        Role::Worker(index) | Role::Checker(index) | Role::Judge(index) => {
            tree.jobs().get(index).map(|job| &job.id)
        }
        _ => None,
    };
    let children = saved.map(|(child, run)| {
        let mut shown = to_json(run);
        shown["job"] = json!(job_of(child.role));
        (shown["title"], shown["verdict"]) = (tree.title(child.role).into(), json!(child.verdict));
        shown
    });
    let (jobs, children): (Value, Value) = (jobs.collect(), children.collect());
    json!({ "workflow": workflow_name(tree.route), "jobs": jobs, "children": children })
}

/// A job's status in one word.
pub fn job_status(status: &JobStatus) -> &'static str {
    match status {
        JobStatus::Open(_) => "begun",
        JobStatus::Done => "done",
        JobStatus::Failed(_) => "failed",
        JobStatus::Blocked(_) => "blocked",
        _ => "pending",
    }
}

/// Why a job failed, or the id of the job that blocks it.
pub fn job_reason(status: &JobStatus) -> Option<&str> {
    match status {
        JobStatus::Failed(text) | JobStatus::Blocked(text) => Some(text),
        _ => None,
    }
}

/// The name of the workflow, unless the route is a plan.
pub fn workflow_name(route: &Route) -> Option<&str> {
    if let Route::Workflow { name, .. } = route { Some(name) } else { None }
}
