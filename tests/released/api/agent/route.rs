//! The released items of `paddock_agent::route`.

use std::fmt::{Debug, Display};
use std::iter::Sum;
use std::num::NonZeroUsize;
use std::time::Duration;

use paddock_agent::model::Usage;
use paddock_agent::route::{
    Allowance, Check, Checker, Child, Crew, Family, Flaw, Job, KinCall, Move, Role, Route, Spent,
    Standing, Tree, Verdict, Workflow, gather,
};
use paddock_agent::run::Run;
use paddock_agent::{Agent, Approver, Gate, Offer, Recorder, Store, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, sendable, variants};

implements!(
    Allowance: Clone + Copy + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

fields!(Check: {
    called: Vec<String>,
    contains: Vec<String>,
    matches: Option<String>,
    tool: Option<Checker>,
    judge: Option<String>,
    ..
});
implements!(
    Check: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + Display + ThreadSafe
        + PanicSafe
);

fields!(Checker: {
    name: String,
    args: Map<String, Value>,
    contains: Vec<String>,
    matches: Option<String>,
    ..
});
implements!(
    Checker: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

fields!(Child: { id: String, role: Role, spent: Spent, verdict: Option<Verdict>, .. });
implements!(Child: Clone + Debug + ThreadSafe + PanicSafe);

fields!(Crew<'static>: {
    agent: &'static Agent,
    gate: &'static (dyn Fn() -> Box<dyn Gate> + Sync),
    approver: &'static dyn Approver,
    at_once: NonZeroUsize,
});
implements!(Crew<'static>: ThreadSafe);

async fn crew_drive(
    it: &Crew<'_>,
    root: &Recorder,
    cancel: &CancellationToken,
) -> Result<(), StoreError> {
    sendable(Crew::drive(it, root, cancel)).await
}

fields!(Family: { children: Vec<Child>, runs: Vec<Run>, .. });
implements!(Family: Clone + Debug + Default + ThreadSafe + PanicSafe);

fields!(Flaw: { at: String, message: String, .. });
implements!(Flaw: Clone + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);

fields!(Job: {
    id: String,
    instruction: String,
    after: Vec<String>,
    tools: Option<Vec<String>>,
    max_steps: Option<usize>,
    check: Check,
    cost: u32,
    emphasis: u8,
    ..
});
implements!(
    Job: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

implements!(
    KinCall: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

variants!(Move: {
    Opened(String, Role),
    Spent { child: usize, total: Spent, clock: Duration },
    Planned(Vec<Job>),
    Closed(usize, Verdict),
    Concluded(String),
    Retried,
    Allowed(Allowance),
    Told(Vec<KinCall>),
    ..
});
implements!(
    Move: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

variants!(Role: { Planner, Worker(usize), Checker(usize), Judge(usize), Summary, .. });
implements!(
    Role: Clone + Copy + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);
const _: fn(Role) -> Role = Role::lane;

variants!(Route: {
    Workflow { name: String, description: Option<String>, stages: Vec<Job> },
    Plan,
    ..
});
implements!(
    Route: Clone + Debug + PartialEq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);
const _: fn(&Route) -> &'static str = Route::noun;

fields!(Spent: { steps: usize, usage: Usage, cost: Option<f64>, worked: Duration, .. });
implements!(
    Spent: Clone + Copy + Debug + Default + PartialEq + Serialize + DeserializeOwned + Sum
        + ThreadSafe + PanicSafe
);

variants!(Standing: {
    Pending,
    Ready(Role),
    Open(usize),
    Done,
    Failed(String),
    Blocked(String),
    ..
});
implements!(Standing: Clone + Debug + PartialEq + Eq + ThreadSafe + PanicSafe);

fields!(Tree<'static>: { root: &'static Run, route: &'static Route, .. });
implements!(Tree<'static>: Clone + Copy + Debug + ThreadSafe + PanicSafe);

fn tree_of<'a>(root: &'a Run) -> Option<Tree<'a>> {
    Tree::of(root)
}

fn tree_jobs<'a>(it: &Tree<'a>) -> &'a [Job] {
    Tree::jobs(it)
}

fn tree_lane<'a>(
    it: &Tree<'a>,
    lane: Role,
) -> impl DoubleEndedIterator<Item = (&'a Child, &'a Run)> {
    Tree::lane(it, lane)
}

fn tree_standings<'a>(it: &Tree<'a>) -> Vec<Standing> {
    Tree::standings(it)
}

fn tree_job<'a>(it: &Tree<'a>, role: Role) -> Option<&'a Job> {
    Tree::job(it, role)
}

fn tree_title<'a>(it: &Tree<'a>, role: Role) -> String {
    Tree::title(it, role)
}

variants!(Verdict: { Accepted, Rejected(String), Failed(String), Withdrawn, .. });
implements!(
    Verdict: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

implements!(Workflow: Clone + Debug + Default + DeserializeOwned + ThreadSafe + PanicSafe);
const _: fn(Workflow, &str, &[Offer<'_>]) -> Result<Route, Vec<Flaw>> = Workflow::route;

async fn calls_gather(store: &dyn Store, run: Run) -> Result<Run, StoreError> {
    sendable(gather(store, run)).await
}
