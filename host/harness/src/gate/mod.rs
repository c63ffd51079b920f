//! The one way to a tool. Every front end's calls are judged, run and landed here.
//!
//! A `CallContext` judges one call and asks about it. Each attempt at running it has a
//! `CallGuard`, which judges its accesses as they come. What it staged is judged last, in `land`.
//! With `review: end` that joins the run's `stage`, whose net diff is judged in `review`.

mod absolute_paths;
mod cache;
mod context;
mod edits;
mod egress;
mod exec;
mod execute;
mod file_marks;
mod guard;
mod hold;
mod inputs;
mod kept;
mod land;
mod mcp;
mod nested;
mod opaque;
mod path_parameters;
mod pausing;
mod readmit;
mod reads;
mod retrieval;
mod review;
mod rust_call;
mod scratch;
mod situation;
mod stage;

use std::sync::Arc;

use async_trait::async_trait;
use paddock_agent::run::{Beginning, Call, Ending, Outcome, Review, Run, Source};
use paddock_agent::{
    Admission, Approver, Gate, Halt, Offer, Recorder, Reviewed, StoreError, Validator,
};
use paddock_policy::{Action, GuestPath};
use paddock_sandbox::files::{Fingerprinter, Journal, Tree};
use paddock_store::Database;
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use self::context::CallContext;
use self::kept::Kept;
use crate::catalog::{Catalog, Tool};
use crate::index::Index;
use crate::mcp::Server;
use crate::skills;

pub(crate) use self::retrieval::rules_allow;
pub(crate) use self::review::{StageReview, Unattended};
pub use self::situation::judge_past_call;
pub(crate) use self::stage::{Stage, read_changes};

/// The guest path of a plugin's private folder.
const STATE: &str = ".state";

/// What every call is carried out with.
#[derive(Clone)]
pub(crate) struct Services {
    pub catalog: Arc<Catalog>,
    pub index: Option<Arc<Index>>,
    pub store: Database,
    pub journal: Arc<Journal>,
    /// Only [for a run](Self::for_run) that holds its changes.
    pub stage: Option<Arc<Stage>>,
}

impl Services {
    /// Opens the store, the journal and the index of the workspace that `catalog` is of.
    pub(crate) async fn open(catalog: Catalog) -> anyhow::Result<Self> {
        catalog.tools.iter().for_each(|tool| tool.plugin.start_ahead());
        let (store, journal) =
            (catalog.workspace.open_store().await?, catalog.workspace.journal()?);
        let index = Index::open(&catalog)?.map(Arc::new);
        Ok(Self { catalog: catalog.into(), index, store, journal: journal.into(), stage: None })
    }

    /// The same, with the stage of the tree of `root` if that holds its changes.
    pub(crate) async fn for_run(&self, root: &Run) -> Result<Self, StoreError> {
        let stage = match root.start.review {
            Review::Each => None,
            _ => Some(Stage::load(&self.store, root).await?.into()),
        };
        Ok(Self { stage, ..self.clone() })
    }

    /// The files as `tool` finds them now.
    fn tree_of(&self, tool: &Tool) -> Tree {
        let tree = &tool.plugin.tree;
        self.stage.as_ref().map_or_else(|| tree.clone(), |stage| tree.with_held(stage.get().held))
    }

    /// Whether the index has an older text of `path` than the stage.
    fn is_held(&self, path: &GuestPath) -> bool {
        self.stage.as_ref().is_some_and(|stage| stage.get().held.covers(path))
    }
}

/// The gate of one run.
pub(crate) struct SandboxGate {
    services: Services,
    approver: Arc<dyn Approver>,
    kept: Arc<Kept>,
    /// The query of the run's latest search.
    searched: Mutex<Option<String>>,
}

impl SandboxGate {
    pub(crate) fn new(services: Services, approver: Arc<dyn Approver>) -> Self {
        Self { services, approver, kept: Arc::default(), searched: Mutex::default() }
    }

    fn context(&self, call: Admission<'_>) -> Option<Arc<CallContext>> {
        let (approver, kept) = (Arc::clone(&self.approver), Arc::clone(&self.kept));
        CallContext::new(self.services.clone(), approver, kept, call).map(Arc::new)
    }

    fn changed_inputs_now(&self, call: &Call, now: &mut Fingerprinter) -> Vec<GuestPath> {
        let Some(tool) = self.services.catalog.tool(&call.name) else { return Vec::new() };
        inputs::changed(&self.services.tree_of(tool), &call.inputs, now).cloned().collect()
    }

    fn offer_of<'a>(&self, tool: &'a Tool) -> Offer<'a> {
        let (plugin, mut offer) = (&tool.plugin, Offer::new(&tool.signature));
        let grants = self.services.catalog.policy.grants(&plugin.name);
        let is_component = tool.in_rust().is_none() && plugin.server.is_none();
        let reaches_further =
            !grants.http.is_empty() || !grants.calls.is_empty() || plugin.programs.is_some();
        offer.polled = tool.polled;
        offer.only_reads = tool.read_only && is_component && !reaches_further;
        offer
    }
}

#[async_trait]
impl Gate for SandboxGate {
    fn offers(&self) -> Vec<Offer<'_>> {
        self.services.catalog.tools.iter().map(|tool| self.offer_of(tool)).collect()
    }

    fn offer(&self, name: &str) -> Option<Offer<'_>> {
        self.services.catalog.tool(name).map(|tool| self.offer_of(tool))
    }

    async fn authorize(&self, call: Admission<'_>) -> Result<(), Halt> {
        let context = self.context(call).ok_or(Halt::Waiting)?;
        let authorized = begin(&context).await;
        if let Err(Halt::Ended(outcome)) = &authorized {
            context.observe(outcome.clone());
        }
        authorized
    }

    async fn foresee(&self, call: Admission<'_>) -> Result<(), StoreError> {
        match self.context(call) {
            Some(context) => context.ask_ahead().await,
            None => Ok(()),
        }
    }

    async fn execute(&self, call: Admission<'_>) -> Result<(), StoreError> {
        let Some(context) = self.context(call) else { return Ok(()) };
        execute::execute(&context).await?;
        if let Some(Server::Local(server)) = context.tool().plugin.server.as_deref()
            && context.read(|call| call.outcome.is_some())
        {
            server.start_ahead(context.tree());
        }
        Ok(())
    }

    fn relative_paths(&self, tool: &str, arguments: &Value) -> Option<Value> {
        let catalog = &self.services.catalog;
        absolute_paths::make_relative(&catalog.policy, &catalog.tool(tool)?.plugin, arguments)
    }

    fn may_overlap(&self, earlier: &str, later: &str) -> bool {
        let Catalog { policy, .. } = &*self.services.catalog;
        // What a tool's own calls will touch is not known beforehand.
        let reads = |it: &&Tool| it.read_only && policy.grants(&it.plugin.name).calls.is_empty();
        let reader = |name: &str| self.services.catalog.tool(name).filter(reads);
        let Some((earlier, later)) = reader(earlier).zip(reader(later)) else { return false };
        let grants = |tool: &Tool| policy.plugins.get(&tool.plugin.name);
        let reads_private = earlier.in_rust().is_some()
            || earlier.plugin.programs.is_some()
            || grants(earlier).is_some_and(|it| !it.read.is_empty() || !it.write.is_empty());
        let has_network = grants(later).is_some_and(|it| !it.http.is_empty());
        // Whether a request asks must not depend on a race with another plugin's read.
        earlier.plugin.name == later.plugin.name || !(reads_private && has_network)
    }

    fn changed_inputs(&self, call: &Call) -> Vec<GuestPath> {
        self.changed_inputs_now(call, &mut Fingerprinter::default())
    }

    fn changed_inputs_of_each(&self, calls: &[&Call]) -> Vec<Vec<GuestPath>> {
        let now = &mut Fingerprinter::default();
        calls.iter().map(|call| self.changed_inputs_now(call, now)).collect()
    }

    fn readmit(&self, recorder: &Recorder, source: &Source) -> bool {
        readmit::readmit(&self.services.catalog, recorder, source)
    }

    fn read_skill(&self, run: &Run, name: &str, file: Option<&str>) -> Result<String, String> {
        let catalog = &self.services.catalog;
        skills::read(catalog, name, file, &|path| rules_allow(&catalog.policy, run, path))
            .map_err(|cause| format!("{cause:#}"))
    }

    fn validators(&self) -> &[Validator] {
        &self.services.catalog.workspace.config.validators
    }

    async fn retrieve(&self, recorder: &Recorder, query: &str) {
        let Some(index) = &self.services.index else { return retrieval::revoke_all(recorder) };
        let is_new = self.searched.lock().replace(query.to_owned()).as_deref() != Some(query);
        retrieval::retrieve(&self.services, index, recorder, query, is_new).await;
    }

    async fn review(
        &self,
        root: &Recorder,
        ending: &Ending,
        cancel: &CancellationToken,
    ) -> Result<Reviewed, StoreError> {
        match StageReview::new(&self.services, root) {
            Some(review) => review.conclude(&*self.approver, ending, cancel).await,
            None => Ok(Reviewed::Done),
        }
    }
}

/// Records that a call starts, or starts again, if policy and its earlier attempts allow that.
async fn begin(context: &CallContext) -> Result<(), Halt> {
    let (earlier, landing, lost) = context
        .read(|call| (call.beginning.clone(), call.landing, call.unanswered_effect().cloned()));
    if landing {
        // It was allowed, and may be on disk already. All that is left is to find out.
        return Ok(());
    }
    if let Some(sent) = lost {
        return Err(Halt::Ended(egress::unanswered(&sent)));
    }
    // An earlier attempt may have had effects, which the outcome must not hide.
    let cut_short = |outcome| Halt::Ended(context.read(|call| call.cut_short(outcome)));
    let same_code = earlier.filter(|earlier| earlier.digest == context.tool().plugin.digest);
    if same_code.is_none() && context.read(|call| call.first_effect().is_some()) {
        return Err(cut_short(Outcome::Failed("the plugin has changed".to_owned())));
    }
    context.authorize(&Action::Call).await.map_err(|halt| match halt {
        Halt::Ended(outcome) => cut_short(outcome),
        other => other,
    })?;
    context.begin(same_code.map(|Beginning { seed, .. }| seed));
    Ok(())
}
