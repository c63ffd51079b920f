//! The released items of `paddock_agent`.

mod eval;
mod knowledge;
mod model;
mod route;
mod run;
mod skill;
mod tool;

use std::borrow::Cow;
use std::error::Error;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use paddock_agent::model::{Model, ToolSpec};
use paddock_agent::run::{Answer, Ask, Call, CallId, Event, Outcome, Record, Run, Start, Subject};
use paddock_agent::tool::Signature;
use paddock_agent::{
    Admission, Agent, Approver, Batch, Blob, Budget, Checked, Consent, Difference, Durability,
    Example, Gate, Limits, Listener, Observer, Offer, Question, Recorder, Replay, Shares, Store,
    StoreError, Validator, amend, drive_call, load, observation, obtain_consent, too_deep,
};
use paddock_policy::{GuestPath, Scope};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, sendable, variants};

fields!(Admission<'static>: {
    recorder: &'static Arc<Recorder>,
    id: CallId,
    tool: &'static str,
    args: &'static Value,
    cancel: &'static CancellationToken,
    ..
});
implements!(Admission<'static>: Clone + Copy + ThreadSafe);

fn admission_observe(it: &Admission<'_>, outcome: Outcome) {
    Admission::observe(it, outcome)
}

fields!(Agent: {
    budget: Budget,
    limits: Limits,
    examples: Vec<Example>,
    require_evidence: bool,
    summarise_results: bool,
    ..
});
implements!(Agent: ThreadSafe);
const _: fn(Vec<Model>, Option<&str>) -> Agent = Agent::new;
const _: fn(&Agent) -> &str = Agent::model_name;

async fn agent_run(it: &Agent, task: &str, gate: &dyn Gate) -> Result<Run, StoreError> {
    sendable(Agent::run(it, task, gate)).await
}

async fn agent_drive(
    it: &Agent,
    recorder: &Arc<Recorder>,
    gate: &dyn Gate,
    approver: &dyn Approver,
    listener: Listener<'_>,
    cancel: &CancellationToken,
) -> Result<(), StoreError> {
    sendable(Agent::drive(it, recorder, gate, approver, listener, cancel)).await
}

fn agent_replay(
    it: &Agent,
    id: &str,
    records: &[Record],
    tools: &[ToolSpec],
    review: impl Fn(&Run, &Event) -> Option<(Value, Value)>,
) -> Replay {
    Agent::replay(it, id, records, tools, review)
}

implements!(Box<dyn Approver>: Send + Sync);

struct OwnApprover;

#[async_trait]
impl Approver for OwnApprover {
    async fn answer(&self, _: &Recorder, _: &Ask) -> Option<Answer> {
        unimplemented!()
    }

    fn lifetime(&self) -> Duration {
        unimplemented!()
    }
}

fields!(Batch<'static>: {
    run: &'static Run,
    after: u64,
    records: &'static [Record],
    blobs: &'static [Blob],
    durability: Durability,
    ..
});
implements!(Batch<'static>: Clone + Copy + Debug + ThreadSafe + PanicSafe);

fields!(Blob: { name: String, bytes: Vec<u8>, .. });
implements!(Blob: Clone + Debug + ThreadSafe + PanicSafe);
const _: fn(Vec<u8>) -> Blob = Blob::new;

fields!(Budget: {
    max_context_tokens: Option<usize>,
    reserve_output_tokens: Option<usize>,
    shares: Shares,
    ..
});
implements!(Budget: Clone + Copy + Debug + Default + ThreadSafe + PanicSafe);
const _: fn(&Budget, &Model) -> usize = Budget::for_model;

variants!(Checked: { Arguments, Result, Answer, .. });
implements!(
    Checked: Clone + Copy + Debug + PartialEq + Eq + DeserializeOwned + JsonSchema + ThreadSafe
        + PanicSafe
);

variants!(Consent: { Given, Declined(Option<String>), Expired, Pending });
implements!(Consent: Clone + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);

fields!(Difference: { step: usize, recorded: Value, today: Value });
implements!(Difference: Clone + Debug + ThreadSafe + PanicSafe);

variants!(Durability: { Process, Power });
implements!(Durability: Clone + Copy + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);

fields!(Example: { name: String, text: String });
implements!(Example: Clone + Debug + ThreadSafe + PanicSafe);

implements!(Box<dyn Gate>: Send + Sync);

struct OwnGate;

#[async_trait]
impl Gate for OwnGate {
    fn offers(&self) -> Vec<Offer<'_>> {
        unimplemented!()
    }

    async fn admit(&self, _: Admission<'_>) -> Result<bool, StoreError> {
        unimplemented!()
    }

    async fn execute(&self, _: Admission<'_>) -> Result<(), StoreError> {
        unimplemented!()
    }
}

fn gate_offer<'s>(it: &'s dyn Gate, name: &str) -> Option<Offer<'s>> {
    Gate::offer(it, name)
}

async fn gate_foresee(it: &dyn Gate, call: Admission<'_>) -> Result<(), StoreError> {
    sendable(Gate::foresee(it, call)).await
}

fn gate_may_overlap(it: &dyn Gate, earlier: &str, later: &str) -> bool {
    Gate::may_overlap(it, earlier, later)
}

fn gate_changed_inputs(it: &dyn Gate, call: &Call) -> Vec<GuestPath> {
    Gate::changed_inputs(it, call)
}

fn gate_validators(it: &dyn Gate) -> &[Validator] {
    Gate::validators(it)
}

async fn gate_retrieve(it: &dyn Gate, recorder: &Recorder, query: &str) {
    sendable(Gate::retrieve(it, recorder, query)).await
}

fields!(Limits: {
    steps: usize,
    tokens: Option<u64>,
    cost: Option<f64>,
    time: Option<Duration>,
    surge_factor: Option<f64>,
    ..
});
implements!(Limits: Clone + Copy + Debug + Default + ThreadSafe + PanicSafe);

fn listener<'a>(it: &'a (dyn Fn(&str) + Sync)) -> Listener<'a> {
    it
}

fn observer(it: Arc<dyn Fn(&Run, &Event) + Send + Sync>) -> Observer {
    it
}

fields!(Offer<'static>: { signature: &'static Signature, polled: bool, .. });
implements!(Offer<'static>: Clone + Copy + Debug + ThreadSafe);

fn offer_new<'a>(signature: &'a Signature) -> Offer<'a> {
    Offer::new(signature)
}

fields!(Question: { subject: Subject, reason: String, scopes: Vec<Scope> });
implements!(Question: Clone + Debug + ThreadSafe + PanicSafe);

implements!(Recorder: ThreadSafe);
const _: fn(Arc<dyn Store>, Start, Observer) -> Recorder = Recorder::start;
const _: fn() -> String = Recorder::new_id;
const _: fn(&Recorder) -> &str = Recorder::id;
const _: fn(&Recorder, Event) = Recorder::record;
const _: fn(&Recorder, Vec<u8>) -> String = Recorder::attach;

async fn recorder_resume(
    store: Arc<dyn Store>,
    run: Run,
    observer: Observer,
) -> Result<Recorder, StoreError> {
    sendable(Recorder::resume(store, run, observer)).await
}

fn recorder_read<T>(it: &Recorder, look: impl FnOnce(&Run) -> T) -> T {
    Recorder::read(it, look)
}

async fn recorder_blob(it: &Recorder, name: &str) -> Result<Vec<u8>, StoreError> {
    sendable(Recorder::blob(it, name)).await
}

async fn recorder_save(it: &Recorder, durability: Durability) -> Result<(), StoreError> {
    sendable(Recorder::save(it, durability)).await
}

fields!(Replay: { same: usize, difference: Option<Difference>, .. });
implements!(Replay: Clone + Debug + ThreadSafe + PanicSafe);

fields!(Shares: { tools: f64, examples: f64, summary: f64, passages: f64, .. });
implements!(
    Shares: Clone + Copy + Debug + DeserializeOwned + JsonSchema + Default + ThreadSafe + PanicSafe
);

implements!(Box<dyn Store>: Send + Sync);

struct OwnStore;

#[async_trait]
impl Store for OwnStore {
    async fn append(&self, _: Batch<'_>) -> Result<(), StoreError> {
        unimplemented!()
    }

    async fn records(&self, _: &str) -> Result<Vec<Record>, StoreError> {
        unimplemented!()
    }

    async fn blob(&self, _: &str, _: &str) -> Result<Vec<u8>, StoreError> {
        unimplemented!()
    }
}

variants!(StoreError: { Conflict, Superseded, Backend(String), .. });
implements!(StoreError: Clone + Debug + Error + ThreadSafe + PanicSafe);

fields!(Validator: {
    check: Checked,
    tool: Option<String>,
    with: String,
    args: Option<Map<String, Value>>,
    ..
});
implements!(Validator: Clone + Debug + DeserializeOwned + JsonSchema + ThreadSafe + PanicSafe);
const _: fn(&Validator, &Value) -> Option<String> = Validator::problem;

const _: fn(&Value) -> bool = too_deep;

async fn calls_amend<E: From<StoreError>>(
    store: &dyn Store,
    id: &str,
    decide: impl Fn(&Run) -> Result<Event, E>,
) -> Result<Run, E> {
    amend(store, id, decide).await
}

async fn calls_drive_call(
    recorder: &Arc<Recorder>,
    gate: &dyn Gate,
    cancel: &CancellationToken,
) -> Result<(), StoreError> {
    sendable(drive_call(recorder, gate, cancel)).await
}

async fn calls_load(store: &dyn Store, id: &str) -> Result<Run, StoreError> {
    sendable(load(store, id)).await
}

fn calls_observation<'a>(run: &Run, call: &'a Call) -> Cow<'a, str> {
    observation(run, call)
}

async fn calls_obtain_consent(
    recorder: &Recorder,
    approver: &dyn Approver,
    question: Question,
) -> Result<Consent, StoreError> {
    sendable(obtain_consent(recorder, approver, question)).await
}
