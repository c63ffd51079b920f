//! The one way to a plugin. Every front end's calls are judged, run and landed here.
//!
//! A [`Case`] is one call before the policy. Each try at running it has a [`Watch`](watch::Watch),
//! which rules on its accesses as they come. What it staged is judged last, in [`land`].

mod cache;
mod case;
mod edits;
mod egress;
mod execute;
mod inputs;
mod knowledge;
mod land;
mod watch;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use paddock_agent::run::{Beginning, Call, Event, Outcome};
use paddock_agent::{Admission, Approver, Gate, Offer, Recorder, StoreError, Validator};
use paddock_policy::{Action, GuestPath};
use paddock_sandbox::files::Journal;

pub(crate) use self::case::revisit;
use self::case::{Case, Ruled};
use crate::catalog::{Catalog, Tool};
use crate::index::Index;
use crate::store::Database;

/// The guest path of a plugin's private folder.
const STATE: &str = ".state";

/// What every call is carried out with.
#[derive(Clone)]
pub(crate) struct Services {
    pub catalog: Arc<Catalog>,
    pub index: Option<Arc<Index>>,
    pub store: Database,
    pub journal: Arc<Journal>,
}

/// The gate of one run.
pub(crate) struct SandboxGate {
    services: Services,
    approver: Arc<dyn Approver>,
    /// The query of the run's latest search.
    searched: Mutex<Option<String>>,
}

impl SandboxGate {
    pub(crate) fn new(services: Services, approver: Arc<dyn Approver>) -> Self {
        Self { services, approver, searched: Mutex::default() }
    }

    fn case(&self, call: Admission<'_>) -> Option<Arc<Case>> {
        Case::new(self.services.clone(), Arc::clone(&self.approver), call).map(Arc::new)
    }
}

#[async_trait]
impl Gate for SandboxGate {
    fn offers(&self) -> Vec<Offer<'_>> {
        self.services.catalog.tools.iter().map(offer).collect()
    }

    fn offer(&self, name: &str) -> Option<Offer<'_>> {
        self.services.catalog.tool(name).map(offer)
    }

    async fn admit(&self, call: Admission<'_>) -> Result<bool, StoreError> {
        let Some(case) = self.case(call) else { return Ok(false) };
        let plugin = &case.tool().plugin;
        let (earlier, landing, lost) = case
            .read(|call| (call.beginning.clone(), call.landing, call.unanswered_effect().cloned()));
        if landing {
            // It was allowed, and may be on disk already. All that is left is to find out.
            return Ok(true);
        }
        if let Some(sent) = lost {
            case.observe(egress::unanswered(&sent));
            return Ok(false);
        }
        let same_code = earlier.filter(|earlier| earlier.digest == plugin.digest);
        if same_code.is_none() && case.read(|call| call.effects().next().is_some()) {
            case.cut_short(Outcome::Failed("the plugin has changed".to_owned()));
            return Ok(false);
        }
        match case.rule(&Action::Call, 0).await? {
            Ruled::Allowed => case.begin(same_code.map(|Beginning { seed, .. }| seed)),
            Ruled::Refused(outcome) => case.cut_short(outcome),
            Ruled::Waiting => return Ok(false),
        }
        Ok(case.read(|call| call.outcome.is_none()))
    }

    async fn foresee(&self, call: Admission<'_>) -> Result<(), StoreError> {
        match self.case(call) {
            Some(case) => case.ask_ahead().await,
            None => Ok(()),
        }
    }

    async fn execute(&self, call: Admission<'_>) -> Result<(), StoreError> {
        let Some(case) = self.case(call) else { return Ok(()) };
        execute::execute(&case).await
    }

    fn may_overlap(&self, earlier: &str, later: &str) -> bool {
        let Catalog { policy, .. } = &*self.services.catalog;
        let reader = |name: &str| self.services.catalog.tool(name).filter(|tool| tool.read_only);
        let Some((earlier, later)) = reader(earlier).zip(reader(later)) else { return false };
        let grants = |tool: &Tool| policy.plugins.get(&tool.plugin.name);
        let has_files =
            grants(earlier).is_some_and(|it| !it.read.is_empty() || !it.write.is_empty());
        let has_network = grants(later).is_some_and(|it| !it.http.is_empty());
        // Whether a request asks must not depend on a race with another plugin's read.
        earlier.plugin.name == later.plugin.name || !(has_files && has_network)
    }

    fn changed_inputs(&self, call: &Call) -> Vec<GuestPath> {
        let tree = self.services.catalog.tool(&call.name).map(|tool| &tool.plugin.tree);
        tree.into_iter().flat_map(|tree| inputs::changed(tree, &call.inputs)).cloned().collect()
    }

    fn validators(&self) -> &[Validator] {
        &self.services.catalog.workspace.config.validators
    }

    async fn retrieve(&self, recorder: &Recorder, query: &str) {
        let Some(index) = &self.services.index else { return };
        let is_new = lock(&self.searched).replace(query.to_owned()).as_deref() != Some(query);
        knowledge::retrieve(&self.services.catalog, index, recorder, query, is_new).await;
    }
}

fn offer(tool: &Tool) -> Offer<'_> {
    let mut offer = Offer::new(&tool.signature);
    offer.polled = tool.polled;
    offer
}

impl Case {
    /// Records that the call starts: with an earlier try's seed to repeat that try, or else afresh.
    fn begin(&self, seed: Option<String>) {
        let Tool { plugin, read_only, .. } = self.tool();
        let beginning = Beginning {
            plugin: plugin.name.clone(),
            digest: plugin.digest.clone(),
            seed: seed.unwrap_or_else(|| hex::encode(rand::random::<[u8; 32]>())),
            read_only: *read_only,
        };
        self.recorder.record(Event::Began(self.id, beginning));
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
