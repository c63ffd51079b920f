//! What the handlers and the worker share.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use paddock_agent::StoreError;
use paddock_agent::run::{Ending, Event, Run};
use paddock_harness::Harness;
use paddock_harness::config::ServeConfig;
use paddock_harness::harness::ModelOverrides;
use paddock_store::{Database, Summary};
use tokio_util::sync::CancellationToken;

use super::drafts::Drafts;
use super::metrics::Metrics;
use super::quota::Quotas;
use super::setup::{Adoption, Setups};
use super::traces::Traces;
use crate::log::Log;

/// The state of every route. Cheap to clone.
#[derive(Clone)]
pub(crate) struct App(Arc<Shared>);

/// What an [`App`] holds.
pub(crate) struct Shared {
    store: Database,
    pub(super) setups: Setups,
    pub(super) log: Log,
    pub(super) quotas: Quotas,
    pub(super) drafts: Drafts,
    pub(super) metrics: Metrics,
    pub(super) traces: Option<Traces>,
    /// How many runs this process drives.
    pub(super) running: AtomicUsize,
    /// Set by a signal. From then on no run starts here.
    pub(super) draining: CancellationToken,
    /// Set once no run is under way. It ends streams and connections.
    pub(super) closing: CancellationToken,
}

/// How busy this process is.
pub(crate) struct Load {
    /// The runs that it drives. One that waits for a person is not among them.
    pub running: usize,
    /// Its open streams and held requests.
    pub streams: usize,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    pub(super) fn new(
        harness: Harness,
        adoption: Adoption,
        draining: CancellationToken,
    ) -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            store: harness.store().clone(),
            log: Log::new(&harness),
            setups: Setups::new(harness, adoption),
            quotas: Quotas::default(),
            drafts: Drafts::default(),
            metrics: Metrics::new(),
            traces: Traces::from_env()?,
            running: AtomicUsize::new(0),
            draining,
            closing: CancellationToken::new(),
        })))
    }

    /// The last that loaded, to look at. Runs take theirs from [`Setups::current`].
    pub(crate) fn harness(&self) -> Harness {
        self.setups.live.last()
    }

    pub(crate) fn store(&self) -> &Database {
        &self.store
    }

    /// Reads today's `serve` settings.
    pub(super) fn setting<T>(&self, read: impl FnOnce(&ServeConfig) -> T) -> T {
        read(&self.harness().workspace().config.serve)
    }

    pub(crate) fn load(&self) -> Load {
        Load { running: self.running.load(Ordering::Relaxed), streams: self.quotas.open_streams() }
    }

    /// Is shown every event that this process records.
    pub(super) fn observe(&self, run: &Run, event: &Event) {
        // A run that is stopped for a drain is only handed on.
        if self.draining.is_cancelled() && *event == Event::Stopped(Ending::Cancelled) {
            return;
        }
        self.metrics.observe(run, event);
        if let Some(traces) = &self.traces {
            traces.observe(run, event, &self.harness().workspace().config);
        }
    }

    /// The run as it was when `summary` was read, with its children.
    pub(crate) async fn run_at(&self, summary: &Summary) -> Result<Run, StoreError> {
        let events = usize::try_from(summary.events).unwrap_or(usize::MAX);
        Ok(self.harness().runs().show(&summary.run_id, events).await?.0)
    }

    /// Why no run can start or go on here: the config does not load, or has no usable model.
    pub(super) fn problem(&self) -> Option<String> {
        let without_model = || self.harness().check_agent(&ModelOverrides::new()).err();
        self.setups.live.fault().or_else(|| without_model().map(|error| error.to_string()))
    }

    /// Whether this config can make an agent. If not, the operator is told why.
    pub(super) fn has_model(&self, harness: &Harness) -> bool {
        let tell = |error| self.log.warn_once(format!("no run can start here: {error:#}"));
        harness.check_agent(&ModelOverrides::new()).map_err(tell).is_ok()
    }
}
