//! The one way in. Every front end starts, answers, resumes and cancels runs through [`Harness`].
//!
//! A [`Task`] is [prepared](prepare) into the start of a run, and a [`Driver`] carries that run on
//! until it stops.

mod active;
mod agents;
mod builder;
mod drive;
mod driving;
mod history;
mod prepare;
mod release;
mod review;
mod sessions;
mod task;

use std::fmt;
use std::sync::Arc;

use paddock_agent::StoreError;
use paddock_agent::run::{Event, Run, Status};
use paddock_sandbox::runtime::Sandbox;
use paddock_store::{Cancellation, Database};
use tokio::sync::broadcast;

use self::agents::AgentCache;
use self::driving::Driving;
use self::sessions::OwnTurns;
use crate::approval::{Answer, ApprovalView, Approver, Diffs, this_user};
use crate::catalog::Catalog;
use crate::error::Error;
use crate::gate::Services;
use crate::index::Index;
use crate::runs::{Runs, Undone, no_such_run};
use crate::rust_tool::RustTools;
use crate::view::report::Report;
use crate::workspace::Workspace;

pub use self::active::ActiveRun;
pub use self::builder::Builder;
pub use self::drive::{Driver, RunHooks};
pub use self::prepare::Prepared;
pub use self::sessions::{Rewound, SessionSummary, TurnSummary};
pub use self::task::{ModelOverrides, Task};

/// How many events a subscriber may fall behind before it loses the oldest.
const EVENT_BACKLOG: usize = 1024;

/// A workspace that is ready to run tasks. It is cheap to clone, and drives any number at once.
#[derive(Clone)]
pub struct Harness {
    services: Services,
    /// The release that its instructions come from. `None`: the working files.
    release: Option<String>,
    shared: Arc<Shared>,
}

/// What all clones of a harness have in common, whichever config they have loaded.
struct Shared {
    sandbox: Sandbox,
    rust_tools: RustTools,
    approver: Option<Arc<dyn Approver>>,
    events: broadcast::Sender<RunEvent>,
    agents: AgentCache,
    diffs: Arc<Diffs>,
    own_turns: OwnTurns,
    driving: Driving,
}

/// Something that happened in a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunEvent {
    /// The run, which may be a part of a workflow or a plan.
    pub run_id: String,
    /// The run at the top of its tree, which may be the same one.
    pub root_run_id: String,
    /// What happened.
    pub event: Event,
}

impl Harness {
    /// Begins to set a harness up.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Runs `task` until it ends or waits for a person.
    ///
    /// Dropping the future does not stop the run, so that no effect is cut off: see [`Self::cancel`].
    pub async fn run(&self, task: Task) -> Result<Report, Error> {
        self.start(task).await?.wait().await
    }

    /// Starts `task` in the background. The run is in the store when this returns.
    pub async fn start(&self, task: Task) -> Result<ActiveRun, Error> {
        ActiveRun::spawn(self.prepare(task).await?.begin(self.hooks()).await?).await
    }

    /// Goes on with a run that waits, was interrupted or cancelled, failed or met a limit, until it
    /// stops again. A finished run is only reported.
    pub async fn resume(&self, run_id: &str) -> Result<Report, Error> {
        let run = self.runs().load_root(run_id).await?;
        if run.status() == Status::Finished {
            return Ok(Report::of(&run));
        }
        ActiveRun::spawn(self.resume_driver(run, &ModelOverrides::new(), self.hooks()).await?)
            .await?
            .wait()
            .await
    }

    /// How a run stands, whichever process has it.
    pub async fn report(&self, run_id: &str) -> Result<Report, Error> {
        let summary = self.store().summary(run_id).await?.ok_or_else(|| no_such_run(run_id))?;
        let (run, _) = self.runs().show(run_id, summary.events as usize).await?;
        Ok(Report::of(&run).with_status(summary.status))
    }

    /// Every ask that waits for a person.
    pub async fn approvals(&self) -> Result<Vec<ApprovalView>, Error> {
        self.runs().waiting().await
    }

    /// What a person needs to see of the ask `id`, such as its diff.
    pub async fn approval(&self, id: &str) -> Result<ApprovalView, Error> {
        let runs = self.runs();
        let ask = runs.ask(id).await?;
        runs.view(&ask.run, &ask.approval.ask).await
    }

    /// Answers the ask `id` as the account that this process runs as. [`Self::resume`] then goes on.
    /// The review of a run that has failed or met a limit is carried out at once.
    pub async fn answer(&self, id: &str, answer: Answer) -> Result<(), Error> {
        self.answer_as(&this_user("application"), id, answer).await
    }

    /// The same, with the name of whoever decided for the record.
    pub async fn answer_as(&self, name: &str, id: &str, answer: Answer) -> Result<(), Error> {
        let (ask, event) = self.runs().answer(id, answer, name.to_owned()).await?;
        self.shared.publish(&ask.run, &event);
        if ask.is_review_of_ended_run() {
            self.finish_review(&ask.run.id).await?;
        }
        Ok(())
    }

    /// Stops a run and withdraws its asks. An effect that is under way first gets its reply.
    ///
    /// A run that another process drives is a [`StoreError::Conflict`], unless that is `paddock serve`.
    pub async fn cancel(&self, run_id: &str) -> Result<Cancellation, Error> {
        let summary = self.store().summary(run_id).await?.ok_or_else(|| no_such_run(run_id))?;
        let (root, harness) = (summary.parent.unwrap_or(summary.run_id), self.clone());
        // On a task of its own, or a caller that goes away would leave the asks open.
        let cancelling = tokio::spawn(async move {
            match harness.store().cancel(&root).await {
                Err(StoreError::Conflict) => {
                    harness.shared.driving.stop(&root).await;
                    harness.store().cancel(&root).await
                }
                cancelled => cancelled,
            }
        });
        Ok(cancelling.await.map_err(|cause| Error::Failed(cause.to_string()))??)
    }

    /// Restores every file that a run changed, or none if one has changed again since.
    pub async fn undo(&self, run_id: &str) -> Result<Undone, Error> {
        self.runs().undo(run_id).await.map_err(Error::of_workspace)
    }

    /// Follows the runs that this harness and its clones drive, from now on.
    ///
    /// A run never waits for a subscriber. One that falls 1,024 events behind loses the oldest.
    pub fn subscribe(&self) -> broadcast::Receiver<RunEvent> {
        self.shared.events.subscribe()
    }

    /// Picks up a changed config, plugin or skill, and says whether there was one. Clones keep what
    /// they had, and so do the runs under way.
    pub async fn refresh(&mut self) -> Result<bool, Error> {
        if !self.catalog().is_stale() {
            return Ok(false);
        }
        self.reload().await.map_err(Error::of_workspace).map(|()| true)
    }

    async fn reload(&mut self) -> anyhow::Result<()> {
        let catalog = self.shared.load_catalog(self.workspace().reopen()?).await?;
        self.services.index = Index::open(&catalog)?.map(Arc::new);
        self.services.catalog = catalog.into();
        Ok(())
    }

    /// The same tools and release over another workspace, with no approver, subscriber or session.
    pub(crate) async fn moved_to(&self, catalog: Catalog) -> anyhow::Result<Self> {
        let shared = Shared::new(self.shared.sandbox.clone(), self.shared.rust_tools.clone(), None);
        Ok(Self {
            services: Services::open(catalog).await?,
            release: self.release.clone(),
            shared: shared.into(),
        })
    }
}

/// For Paddock's own front ends.
#[doc(hidden)]
impl Harness {
    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.services.catalog
    }

    pub fn workspace(&self) -> &Arc<Workspace> {
        &self.services.catalog.workspace
    }

    pub fn store(&self) -> &Database {
        &self.services.store
    }

    pub fn runs(&self) -> Runs {
        let (workspace, store) = (Arc::clone(self.workspace()), self.store().clone());
        Runs { workspace, store, diffs: Arc::clone(&self.shared.diffs) }
    }
}

impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness").field("workspace", &self.workspace().root).finish_non_exhaustive()
    }
}

impl Shared {
    fn new(sandbox: Sandbox, rust_tools: RustTools, approver: Option<Arc<dyn Approver>>) -> Self {
        let events = broadcast::Sender::new(EVENT_BACKLOG);
        let (agents, diffs, own_turns, driving) = Default::default();
        Self { sandbox, rust_tools, approver, events, agents, diffs, own_turns, driving }
    }

    /// Loads the plugins, and reports what was skipped or withheld.
    async fn load_catalog(&self, workspace: Workspace) -> anyhow::Result<Catalog> {
        let catalog = Catalog::load_with(workspace.into(), &self.sandbox, &self.rust_tools).await?;
        catalog.notices.iter().for_each(|notice| catalog.workspace.reporter().warn(notice));
        Ok(catalog)
    }

    fn publish(&self, run: &Run, event: &Event) {
        if self.events.receiver_count() > 0 {
            let (run_id, root_run_id) = (run.id.clone(), run.root().to_owned());
            // It fails only if the last subscriber has just left.
            let _ = self.events.send(RunEvent { run_id, root_run_id, event: event.clone() });
        }
    }
}
