//! Starts and drives runs that follow a workflow or a plan.

mod file;

use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::Result;
use paddock_agent::run::{Goal, Run, Start};
use paddock_agent::workflow::{ChildDeps, Route, Tree};
use paddock_agent::{Agent, Approver, Gate, Recorder, StoreError, load};
use tokio_util::sync::CancellationToken;

pub(crate) use self::file::FOLDER;
use crate::gate::{SandboxGate, Services};
use crate::harness::{Harness, load_run};
use crate::store::Database;

/// The most subtasks that run together.
const AT_ONCE: NonZeroUsize = NonZeroUsize::new(4).unwrap();

/// Which route a task takes, if any.
#[derive(Debug, Default, clap::Args)]
pub(crate) struct Flags {
    /// Follow the stages in workflows/NAME.yaml
    #[arg(long, value_name = "NAME", conflicts_with = "plan")]
    pub workflow: Option<String>,
    /// Have the model split the task into subtasks first
    #[arg(long)]
    pub plan: bool,
}

impl Flags {
    /// Turns the start of a task into the start of the route that was asked for.
    pub(crate) async fn steer(&self, harness: &Harness, start: &mut Start) -> Result<()> {
        let (route, kind) = match &self.workflow {
            Some(name) => (file::read(harness.catalog(), name)?, format!("workflow {name}")),
            None if self.plan => (Route::Plan, "plan".to_owned()),
            None => return Ok(()),
        };
        start.goal = Goal::Route { task: start.goal.to_string(), route };
        start.kind = format!("{kind} {}", start.kind);
        start.usual_tokens = harness.store().usual_tokens(&start.kind).await?;
        Ok(())
    }
}

/// Whether `run` is at the top of a tree.
pub(crate) fn is_root(run: &Run) -> bool {
    Tree::of(run).is_some()
}

/// The run at the top of the tree that `run` belongs to, which may be `run` itself.
pub(crate) async fn root_of(store: &Database, run: Run) -> Result<Run, StoreError> {
    match &run.start.parent {
        Some(parent) => load(store, parent).await,
        None => Ok(run),
    }
}

/// The root of the run that the operator means.
pub(crate) async fn load_root(store: &Database, name: &str) -> Result<Run> {
    Ok(root_of(store, load_run(store, name).await?).await?)
}

/// Carries a tree on until it stops. Each child has a gate of its own, on the same services.
pub(crate) async fn drive(
    services: &Services,
    root: &Recorder,
    agent: &Agent,
    approver: &Arc<dyn Approver>,
    cancel: &CancellationToken,
) -> Result<(), StoreError> {
    let gate =
        || Box::new(SandboxGate::new(services.clone(), Arc::clone(approver))) as Box<dyn Gate>;
    // A script plays its replies in one order.
    let models = services.catalog.workspace.config.model.flatten();
    let at_once =
        if models.iter().any(|it| it.script.is_some()) { NonZeroUsize::MIN } else { AT_ONCE };
    ChildDeps { agent, gate: &gate, approver: &**approver, at_once }.drive(root, cancel).await
}
