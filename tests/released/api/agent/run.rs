//! The released items of `paddock_agent::run`.

use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::time::Duration;

use jiff::Timestamp;
use paddock_agent::knowledge::Passage;
use paddock_agent::model::{Arguments, Reply, ToolCall, Usage};
use paddock_agent::route::{Family, Move, Route};
use paddock_agent::run::{
    Access, Answer, Approval, Ask, Attempt, Beginning, BodyDelta, Briefing, Call, CallId,
    CallStatus, Choice, Deed, Ending, Event, Exchange, Fit, Goal, Layers, Outcome, PastTurn, Phase,
    Purpose, Received, Record, Recovery, Reference, Run, Sending, Settlement, SideRequest, Staged,
    Start, Status, Step, Subject, Summary,
};
use paddock_agent::tool::Mismatch;
use paddock_policy::{Action, Change, Decision, GuestPath, Marks, PastCall, Remembered, Scope};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, variants};

fields!(Access: { deed: Deed, decision: Decision });
implements!(
    Access: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Answer: { choice: Choice, by: String });
implements!(
    Answer: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Approval: {
    ask: Ask,
    asked: Timestamp,
    answer: Option<(Answer, Timestamp)>,
    moot: bool,
    ..
});
implements!(Approval: Clone + Debug + ThreadSafe + PanicSafe);
const _: fn(&Approval, Timestamp) -> bool = Approval::expired;
const _: fn(&Approval) -> bool = Approval::is_open;
const _: fn(&Approval) -> bool = Approval::granted;

fields!(Ask: {
    id: String,
    subject: Subject,
    reason: String,
    scopes: Vec<Scope>,
    private: bool,
    expires: Timestamp,
    ..
});
implements!(Ask: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe);
const _: fn(&str) -> Option<&str> = Ask::run_of;
const _: fn(&Ask) -> Option<&Attempt> = Ask::attempt;
const _: fn(&Ask) -> Option<CallId> = Ask::call;
const _: fn(&Ask) -> Vec<Remembered> = Ask::remembered;

fields!(Attempt: {
    call: CallId,
    plugin: String,
    digest: String,
    tool: String,
    args: Value,
    action: Action,
    ordinal: u32,
    in_doubt: bool,
});
implements!(
    Attempt: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Beginning: { plugin: String, digest: String, seed: String, read_only: bool });
implements!(
    Beginning: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

implements!(
    BodyDelta: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);
const _: fn(&Value, &Value) -> BodyDelta = BodyDelta::between;
const _: fn(&BodyDelta, Value) -> Value = BodyDelta::apply;

fields!(Briefing: {
    skills: Vec<String>,
    system_prompt: Option<String>,
    guidance: Vec<String>,
    tools: Option<Vec<String>>,
    tool_order: Vec<String>,
    rag_weight: Option<f64>,
    max_steps: Option<usize>,
    max_tokens: Option<u64>,
    max_cost: Option<f64>,
    max_seconds: Option<f64>,
    ..
});
implements!(
    Briefing: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);
const _: fn(&Briefing) -> bool = Briefing::is_empty;
const _: fn(&Briefing, &str) -> bool = Briefing::allows;

fields!(Call: {
    id: CallId,
    name: String,
    arguments: Arguments,
    purpose: Option<Purpose>,
    beginning: Option<Beginning>,
    retries: u32,
    accesses: Vec<Access>,
    exchanges: BTreeMap<u32, Exchange>,
    clock: Option<Value>,
    staged: Option<Staged>,
    landing: bool,
    undone: bool,
    outcome: Option<Outcome>,
    inputs: BTreeMap<GuestPath, String>,
    outdated: Vec<GuestPath>,
    refresh: Option<CallId>,
    withheld: Option<String>,
    condensed: Option<Option<String>>,
    settlement: Option<Settlement>,
    began: Option<Timestamp>,
    ended: Option<Timestamp>,
    ..
});
implements!(Call: Clone + Debug + ThreadSafe + PanicSafe);
const _: fn(&Call) -> Option<&Value> = Call::args;
const _: fn(&Call) -> Option<&str> = Call::output;
const _: fn(&Call) -> Option<&Sending> = Call::unanswered_effect;
const _: fn(&Call, Outcome) -> Outcome = Call::cut_short;
const _: fn(&Call) -> Option<&Staged> = Call::landed;
const _: fn(&Call) -> CallStatus = Call::status;

fn call_files_read(it: &Call) -> impl Iterator<Item = &GuestPath> {
    Call::files_read(it)
}

fn call_effects(it: &Call) -> impl Iterator<Item = &Exchange> {
    Call::effects(it)
}

fn call_refusals(it: &Call) -> impl Iterator<Item = &Access> {
    Call::refusals(it)
}

const _: fn(usize) -> CallId = CallId;
implements!(
    CallId: Clone + Copy + Debug + PartialEq + Eq + PartialOrd + Ord + Hash + Serialize
        + DeserializeOwned + Display + ThreadSafe + PanicSafe
);

variants!(CallStatus: { Ok, Error, Denied, Waiting, Unknown, .. });
implements!(
    CallStatus: Clone + Copy + Debug + PartialEq + Eq + Serialize + DeserializeOwned + Display
        + ThreadSafe + PanicSafe
);

variants!(Choice: { Once, Run, Always, No(Option<String>), .. });
implements!(
    Choice: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

variants!(Deed: { Action(Action), List(GuestPath), Other(String), .. });
implements!(
    Deed: Clone + Debug + PartialEq + Eq + Hash + Serialize + DeserializeOwned + Display
        + ThreadSafe + PanicSafe
);

variants!(Ending: {
    Finished,
    Unanswered(String),
    Waiting,
    Limit { reason: String, partial: String },
    Failed { error: String, fallback: Option<String> },
    Cancelled,
    ..
});
implements!(
    Ending: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

variants!(Event: {
    Started(Box<Start>),
    Resumed,
    Requested { model: String, body: BodyDelta, fit: Fit },
    Faltered { error: String, recovery: Recovery },
    Replied { reply: Reply, usage: Usage, cost: Option<f64> },
    Warned(String),
    Retrieved(Reference),
    Summarised(Summary, Option<SideRequest>),
    Condensed(CallId, Option<String>, Option<SideRequest>),
    SentBack(String),
    Aside(Purpose, ToolCall),
    Sourced(CallId, BTreeMap<GuestPath, String>),
    Outdated(CallId, Vec<GuestPath>),
    Withheld(CallId, String),
    Began(CallId, Beginning),
    Judged(CallId, Access),
    Marked(Marks),
    Asked(Ask),
    Answered(String, Answer),
    Clocked(CallId, Value),
    Sending(CallId, Sending),
    Received(CallId, Received),
    Staged(CallId, Staged),
    Landing(CallId),
    Observed(CallId, Outcome),
    Settled(CallId, Settlement),
    Undone(Vec<CallId>),
    Moved(Move),
    Stopped(Ending),
    ..
});
implements!(
    Event: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Exchange: { sent: Sending, received: Option<Received> });
implements!(Exchange: Clone + Debug + ThreadSafe + PanicSafe);

fields!(Fit: {
    budget: usize,
    tokens: Option<usize>,
    layers: Layers,
    passages: usize,
    cut_results: usize,
    dropped_steps: usize,
    left_out: Vec<String>,
    ..
});
implements!(
    Fit: Clone + Debug + Default + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

variants!(Goal: {
    Task(String),
    Route { task: String, route: Route },
    Call { tool: String, args: Value },
    ..
});
implements!(
    Goal: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Default + Display + ThreadSafe
        + PanicSafe
);

fields!(Layers: {
    system: usize,
    tools: usize,
    examples: usize,
    task: usize,
    summary: usize,
    history: usize,
    passages: usize,
    ..
});
implements!(
    Layers: Clone + Copy + Debug + Default + PartialEq + Eq + Serialize + DeserializeOwned
        + ThreadSafe + PanicSafe
);

fn layers_named(it: Layers) -> impl Iterator<Item = (&'static str, usize)> {
    Layers::named(it)
}

variants!(Outcome: {
    Ok(String),
    Cached(String),
    Failed(String),
    Denied(String),
    Declined(Option<String>),
    Expired,
    Conflict(String),
    NoSuchTool(Vec<String>),
    Invalid(Vec<Mismatch>),
    Rejected(String),
    Unreadable,
    Repeated,
    Unknown(String),
    ..
});
implements!(
    Outcome: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);
const _: fn(&Outcome) -> Option<&str> = Outcome::output;

fields!(PastTurn: { task: String, answer: String });
implements!(
    PastTurn: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

variants!(Phase: { Idle, Thinking, Acting, Observing, Waiting, Finished, Error, .. });
implements!(Phase: Clone + Copy + Debug + PartialEq + Eq + Serialize + ThreadSafe + PanicSafe);

variants!(Purpose: {
    Refresh(CallId),
    Arguments(CallId, usize),
    Result(CallId, usize),
    Answer(usize, usize),
    ..
});
implements!(
    Purpose: Clone + Copy + Debug + PartialEq + Eq + Serialize + DeserializeOwned + Display
        + ThreadSafe + PanicSafe
);

variants!(Received: { Reply { status: u16, blob: String }, Failure { error: Value, left: bool } });
implements!(
    Received: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Record: { at: Timestamp, event: Event });
implements!(
    Record: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);
const _: fn(Event) -> Record = Record::now;

variants!(Recovery: { Retry { after_ms: u64 }, Shrink { ceiling: usize }, Fallback, .. });
implements!(
    Recovery: Clone + Copy + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fields!(Reference: {
    passages: Vec<Passage>,
    files: usize,
    folders: Vec<String>,
    edited: Vec<GuestPath>,
});
implements!(
    Reference: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fields!(Run: {
    id: String,
    start: Start,
    started: Timestamp,
    updated: Timestamp,
    events: u64,
    marks: Marks,
    steps: Vec<Step>,
    calls: Vec<Call>,
    reference: Option<Reference>,
    summary: Option<Summary>,
    approvals: Vec<Approval>,
    usage: Usage,
    cost: Option<f64>,
    worked: Duration,
    warnings: Vec<String>,
    ending: Option<Ending>,
    request: Value,
    family: Family,
    ..
});
implements!(Run: Clone + Debug + Default + ThreadSafe + PanicSafe);
const _: fn(&Run) -> &str = Run::root;
const _: fn(&Run) -> usize = Run::replies;
const _: fn(&mut Run, &Record) = Run::apply;
const _: fn(&Run) -> Status = Run::status;
const _: fn(&Run) -> Phase = Run::phase;
const _: fn(&Run) -> Option<&str> = Run::answer;
const _: fn(&Run) -> Option<&str> = Run::error;
const _: fn(&Run) -> u64 = Run::tokens;
const _: fn(&Run) -> &[String] = Run::pending_faults;
const _: fn(&Run, CallId) -> Option<&Call> = Run::call;
const _: for<'s> fn(&'s Run, &Step) -> &'s [Call] = Run::calls_of;
const _: fn(&Run) -> &[Call] = Run::latest_calls;
const _: fn(&Run) -> usize = Run::open_turns;
const _: fn(&Run, CallId) -> Vec<PastCall> = Run::calls_before;

fn run_tree(it: &Run) -> impl Iterator<Item = &Run> {
    Run::tree(it)
}

fn run_fold<'a>(id: impl Into<String>, records: impl IntoIterator<Item = &'a Record>) -> Run {
    Run::fold(id, records)
}

fn run_asked_calls(it: &Run) -> impl DoubleEndedIterator<Item = &Call> {
    Run::asked_calls(it)
}

fn run_unfinished_calls(it: &Run) -> impl Iterator<Item = &Call> {
    Run::unfinished_calls(it)
}

fn run_newest<'a>(it: &'a Run, call: &'a Call) -> &'a Call {
    Run::newest(it, call)
}

fn run_seen_versions(it: &Run) -> impl Iterator<Item = (&GuestPath, &str)> {
    Run::seen_versions(it)
}

fn run_open_approvals(it: &Run) -> impl Iterator<Item = &Approval> {
    Run::open_approvals(it)
}

fn run_approvals_of(it: &Run, call: CallId) -> impl Iterator<Item = &Approval> {
    Run::approvals_of(it, call)
}

fields!(Sending: { ordinal: u32, method: String, url: Url, digest: String, effect: bool });
implements!(
    Sending: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + Display + ThreadSafe
        + PanicSafe
);

fields!(Settlement: { happened: bool, by: String, note: Option<String> });
implements!(
    Settlement: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fields!(SideRequest: { body: Value, usage: Usage, cost: Option<f64>, error: Option<String>, .. });
implements!(
    SideRequest: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Staged: { output: String, changes: Vec<Change>, blob: String });
implements!(
    Staged: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Start: {
    goal: Goal,
    kind: String,
    session: Option<String>,
    history: Vec<PastTurn>,
    summary: Option<Summary>,
    withheld_turns: usize,
    earlier_replies: usize,
    briefing: Briefing,
    parent: Option<String>,
    release: Option<String>,
    marks: Marks,
    vars: BTreeMap<String, String>,
    overrides: BTreeMap<String, String>,
    user_words: Vec<String>,
    usual_tokens: Option<u64>,
    ..
});
implements!(
    Start: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fn start_new(goal: Goal, kind: impl Into<String>) -> Start {
    Start::new(goal, kind)
}

variants!(Status: { Running, Finished, Waiting, Limit, Failed, Cancelled, .. });
implements!(
    Status: Clone + Copy + Debug + PartialEq + Eq + Serialize + DeserializeOwned + Display
        + ThreadSafe + PanicSafe
);

fields!(Step: {
    model: String,
    fit: Fit,
    faults: Vec<String>,
    requested: Timestamp,
    replied: Timestamp,
    reply: Reply,
    usage: Usage,
    cost: Option<f64>,
    sent_back: Option<String>,
    ..
});
implements!(Step: Clone + Debug + Default + ThreadSafe + PanicSafe);

fn step_layer_tokens(it: &Step) -> impl Iterator<Item = (&'static str, usize)> {
    Step::layer_tokens(it)
}

variants!(Subject: { Attempt(Box<Attempt>), Surge, .. });
implements!(
    Subject: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Summary: {
    done: Vec<String>,
    to_do: Vec<String>,
    conclusions: Vec<String>,
    uncertain: Vec<String>,
    rounds: usize,
    ..
});
implements!(
    Summary: Clone + Debug + Default + PartialEq + Eq + Serialize + DeserializeOwned + Display
        + ThreadSafe + PanicSafe
);
