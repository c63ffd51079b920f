//! Carries a run on until it stops, whether it is new, resumed or claimed from the queue.

use std::num::NonZeroUsize;
use std::sync::Arc;

use futures::future::BoxFuture;
use paddock_agent::run::{Ending, Event, Goal, Review, Run, Start};
use paddock_agent::workflow::{ChildDeps, Tree, gather};
use paddock_agent::{
    Agent, Approver, Durability, Gate, Inbox, Observer, Recorder, StoreError, drive_call_unsaved,
};
use paddock_store::{Claim, failpoint};
use tokio_util::sync::CancellationToken;

use super::Harness;
use super::driving::Listed;
use super::prepare::Prepared;
use super::task::ModelOverrides;
use crate::approval::Approvers;
use crate::error::Error;
use crate::gate::{SandboxGate, Services, StageReview};
use crate::rust_tool::RUST_PLUGIN;

/// The most subtasks that run together.
const AT_ONCE: NonZeroUsize = NonZeroUsize::new(4).unwrap();

/// How a front end watches a run, answers its asks and stops it.
#[derive(Clone)]
pub struct RunHooks {
    pub approver: Arc<dyn Approver>,
    pub observer: Observer,
    /// Is given the model's words as they come.
    pub listener: Arc<dyn Fn(&str) + Send + Sync>,
    pub cancel: CancellationToken,
}

/// A run that this process has taken. Nothing happens until it is [driven](Self::drive).
pub struct Driver {
    harness: Harness,
    agent: Option<Arc<Agent>>,
    hooks: RunHooks,
    inbox: Inbox,
    pub recorder: Arc<Recorder>,
    _listed: Listed,
}

impl Prepared {
    /// Begins the run, once any embedded model has been downloaded.
    pub async fn begin(self, hooks: RunHooks) -> Result<Driver, Error> {
        let Self { start, harness, agent } = self;
        prepare_model(agent.as_deref(), &hooks).await?;
        let recorder = Recorder::start(harness.store().leased(), start, harness.observer(&hooks));
        Ok(Driver::new(harness, agent, hooks, recorder.into()))
    }
}

#[doc(hidden)]
impl Harness {
    /// The hooks of a run that has only the operator's program and the builder's approver.
    pub fn hooks(&self) -> RunHooks {
        RunHooks {
            approver: Arc::new(Approvers::new(self.workspace(), self.shared.approver.clone())),
            observer: Arc::new(|_, _| {}),
            listener: Arc::new(|_| {}),
            cancel: CancellationToken::new(),
        }
    }

    /// Takes up `root`, which has stopped or was interrupted, unless another process has it.
    /// `overrides` go on top of those that it was started with.
    pub async fn resume_driver(
        &self,
        root: Run,
        overrides: &ModelOverrides,
        hooks: RunHooks,
    ) -> Result<Driver, Error> {
        check_not_rewound(&root)?;
        self.check_rust_calls(&root)?;
        let (harness, agent) =
            self.harness_and_agent_for(&root.start, overrides).map_err(Error::of_workspace)?;
        prepare_model(agent.as_deref(), &hooks).await?;
        let recorder = Recorder::resume(self.store().leased(), root, self.observer(&hooks)).await?;
        Ok(Driver::new(harness, agent, hooks, recorder.into()))
    }

    /// Drives a run from the queue. One that cannot be set up fails, or it would be claimed for ever.
    pub async fn drive_claim(&self, claim: Box<Claim>, hooks: RunHooks) -> Result<(), Error> {
        // Boxed, so that a server does not keep its size for each run that it holds.
        let Some(driver) = Box::pin(self.take_claim(claim, hooks)).await? else { return Ok(()) };
        driver.drive().await
    }

    async fn take_claim(
        &self,
        claim: Box<Claim>,
        hooks: RunHooks,
    ) -> Result<Option<Driver>, Error> {
        let ready = check_not_rewound(&claim.run)
            .map_err(anyhow::Error::from)
            .and_then(|()| self.harness_and_agent_for(&claim.run.start, &ModelOverrides::new()));
        let recorder = claim.resume(self.observer(&hooks)).await?;
        match ready {
            Ok((harness, agent)) => Ok(Some(Driver::new(harness, agent, hooks, recorder))),
            Err(error) => Ok(fail(&recorder, format!("{error:#}")).await.map(|()| None)?),
        }
    }

    /// Refuses a run that stopped at a Rust tool which only another program has. Going on would
    /// end that call, approved or not, as one of an unknown tool.
    fn check_rust_calls(&self, root: &Run) -> Result<(), Error> {
        for (run, call) in root.tree_calls().into_iter().filter(|(_, call)| call.outcome.is_none())
        {
            let asked = run.approvals_of(call.id).filter_map(|it| Some(&it.ask.attempt()?.plugin));
            let is_rust = asked
                .chain(call.beginning.as_ref().map(|it| &it.plugin))
                .any(|it| it == RUST_PLUGIN);
            if is_rust && self.catalog().survey.claims.owner(&call.name) != Some(RUST_PLUGIN) {
                return Err(Error::Config(format!(
                    "run {} has stopped at the Rust tool `{}`; resume it in the program that has that tool",
                    root.id, call.name
                )));
            }
        }
        Ok(())
    }

    /// The harness on the release of a run that has begun, and its agent if it has a model.
    fn harness_and_agent_for(
        &self,
        start: &Start,
        overrides: &ModelOverrides,
    ) -> anyhow::Result<(Self, Option<Arc<Agent>>)> {
        if let Goal::Call { .. } = start.goal {
            return Ok((self.clone(), None));
        }
        let (harness, mut all) = (self.for_run(start)?, start.overrides.clone());
        all.extend(overrides.clone());
        let agent = harness.agent(harness.version(), &all)?;
        Ok((harness, Some(agent)))
    }

    pub(super) fn observer(&self, hooks: &RunHooks) -> Observer {
        let (front_end, shared) = (Arc::clone(&hooks.observer), Arc::clone(&self.shared));
        Arc::new(move |run, event| {
            front_end(run, event);
            shared.publish(run, event);
            failpoint::pass();
        })
    }
}

impl Driver {
    fn new(
        harness: Harness,
        agent: Option<Arc<Agent>>,
        hooks: RunHooks,
        recorder: Arc<Recorder>,
    ) -> Self {
        recorder.read(|run| harness.remember(run));
        let _listed = harness.shared.driving.list(recorder.id(), &hooks.cancel);
        Self { harness, agent, hooks, inbox: Inbox::default(), recorder, _listed }
    }

    /// Has what arrives in `inbox` join the run. A workflow or a plan leaves it there.
    #[must_use]
    pub fn with_inbox(self, inbox: Inbox) -> Self {
        Self { inbox, ..self }
    }

    /// Carries the run on until it ends or waits. Its state is then in [`Self::recorder`].
    pub async fn drive(&self) -> Result<(), Error> {
        self.drive_unsaved().await?;
        self.save().await
    }

    /// The same, but the end of a run without a model is left for [`Self::save`].
    ///
    /// Boxed, or each crate that drives a run would compile the whole loop again.
    pub fn drive_unsaved(&self) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async {
            let driven = match self.run_loop().await {
                // Another try would meet the same damage.
                Err(damage @ StoreError::Damaged { .. }) => {
                    fail(&self.recorder, damage.to_string()).await
                }
                driven => driven,
            };
            driven.map_err(|failure| self.interrupted(failure))
        })
    }

    /// Writes what the store does not have yet.
    pub async fn save(&self) -> Result<(), Error> {
        self.recorder.save(Durability::Process).await.map_err(|failure| self.interrupted(failure))
    }

    fn interrupted(&self, failure: StoreError) -> Error {
        Error::Interrupted { run_id: self.recorder.id().to_owned(), failure }
    }

    /// With the run's stage if it has one, after carrying out any answer to its review.
    async fn services(&self) -> Result<Services, StoreError> {
        let Self { harness, recorder, .. } = self;
        let mut services = harness.services.clone();
        if recorder.read(|run| run.start.review != Review::Each) {
            let root = gather(harness.store(), recorder.read(Run::clone)).await?;
            services = services.for_run(&root).await?;
        }
        if let Some(review) = StageReview::new(&services, recorder) {
            review.resolve().await?;
        }
        Ok(services)
    }

    async fn run_loop(&self) -> Result<(), StoreError> {
        let Self { recorder, hooks: RunHooks { approver, listener, cancel, .. }, .. } = self;
        // Most of a run is spent waiting for the model, so what is brief or rare is boxed.
        let services = Box::pin(self.services()).await?;
        let gate = || SandboxGate::new(services.clone(), Arc::clone(approver));
        let Some(agent) = &self.agent else {
            return Box::pin(drive_call_unsaved(recorder, &gate(), cancel)).await;
        };
        if recorder.read(|run| Tree::of(run).is_none()) {
            let (approver, listener, inbox) = (&**approver, &**listener, &self.inbox);
            return agent
                .drive_with_inbox(recorder, &gate(), approver, listener, inbox, cancel)
                .await;
        }
        // A script plays its replies in one order.
        let at_once = if agent.is_scripted() { NonZeroUsize::MIN } else { AT_ONCE };
        let gate = || Box::new(gate()) as Box<dyn Gate>;
        let deps = ChildDeps { agent, gate: &gate, approver: &**approver, at_once };
        Box::pin(deps.drive(recorder, cancel)).await
    }
}

fn check_not_rewound(run: &Run) -> Result<(), Error> {
    if run.rewound {
        let cure = "give its task again as a new turn";
        return Err(Error::Invalid(format!(
            "run {} was rewound, so it cannot go on; {cure}",
            run.id
        )));
    }
    Ok(())
}

/// The first request would download an embedded model too, but on the run's clock.
async fn prepare_model(agent: Option<&Agent>, hooks: &RunHooks) -> Result<(), Error> {
    let Some(agent) = agent else { return Ok(()) };
    let failure = match hooks.cancel.run_until_cancelled(agent.prepare()).await {
        Some(Ok(())) => return Ok(()),
        Some(Err(error)) => error.to_string(),
        None => "interrupted; the next start goes on with the model's download".to_owned(),
    };
    Err(Error::Failed(failure))
}

async fn fail(recorder: &Recorder, error: String) -> Result<(), StoreError> {
    recorder.record(Event::Stopped(Ending::Failed { error, fallback: None }));
    recorder.save(Durability::Process).await
}
