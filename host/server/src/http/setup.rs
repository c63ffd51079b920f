//! The plugins and policy that this worker has now, and which runs that lets it take.
//!
//! A run is stamped with a fingerprint of both, and only a worker with the same one claims it.
//! Once none is left, a worker that saw its files change from it takes the run along.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use paddock_agent::StoreError;
use paddock_harness::Harness;
use paddock_harness::catalog::Catalog;
use paddock_harness::text::counted;
use parking_lot::Mutex;
use tokio::time::sleep;

use crate::live::Live;
use crate::log::Log;

const HEARTBEAT: Duration = Duration::from_secs(1);

/// Why such a run does not move, and the cure.
pub(super) const HELD_UP: &str = "started under plugins or a policy that no worker has now; \
    restore them, or start `paddock serve --adopt` to go on under today's";

/// Which runs a worker takes over once no other has their plugins and policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adoption {
    /// Those from before a change that it saw itself.
    Own,
    /// Any.
    All,
}

/// What runs are started and driven with.
pub(super) struct Setup {
    pub harness: Harness,
    pub fingerprint: String,
}

pub(super) struct Setups {
    pub live: Live,
    adoption: Adoption,
    seen: Mutex<Seen>,
}

struct Seen {
    catalog: Arc<Catalog>,
    fingerprint: String,
    former: BTreeSet<String>,
}

impl Setups {
    pub(super) fn new(harness: Harness, adoption: Adoption) -> Self {
        let (catalog, fingerprint) =
            (Arc::clone(harness.catalog()), harness.catalog().fingerprint());
        let seen = Seen { catalog, fingerprint, former: BTreeSet::new() }.into();
        Self { live: Live::new(harness), adoption, seen }
    }

    /// As the files are now, or `None` while the config does not load.
    pub(super) async fn current(&self) -> Option<Setup> {
        let harness = self.live.for_run().await?;
        let mut seen = self.seen.lock();
        if !Arc::ptr_eq(&seen.catalog, harness.catalog()) {
            let Seen { catalog, fingerprint, former } = &mut *seen;
            *catalog = Arc::clone(harness.catalog());
            former.insert(std::mem::replace(fingerprint, harness.catalog().fingerprint()));
            former.remove(fingerprint);
        }
        Some(Setup { fingerprint: seen.fingerprint.clone(), harness })
    }

    /// Follows the files for ever, and tells the store what this worker has.
    pub(super) async fn keep_up(&self, log: &Log) {
        let heartbeats = async {
            let mut orphans = 0;
            loop {
                self.heartbeat(&mut orphans, log)
                    .await
                    .unwrap_or_else(|error| log.warn_once(error));
                sleep(HEARTBEAT).await;
            }
        };
        tokio::join!(self.live.poll(), heartbeats);
    }

    /// `orphans` is how many runs no worker could take the last time.
    async fn heartbeat(&self, orphans: &mut usize, log: &Log) -> Result<(), StoreError> {
        let drives = |it: &Setup| it.harness.workspace().config.serve.max_runs > 0;
        let Some(Setup { harness, fingerprint }) = self.current().await.filter(drives) else {
            return Ok(());
        };
        let store = harness.store();
        store.register_worker(&fingerprint).await?;
        let mut left = 0;
        // A claim may still be registering this worker.
        for (needed, runs) in
            store.orphans().await?.into_iter().filter(|(it, _)| *it != fingerprint)
        {
            if self.adoption == Adoption::All || self.seen.lock().former.contains(&needed) {
                store.adopt(&needed, &fingerprint).await?;
                let runs = counted(runs, "unfinished run");
                log.note(&format!("{runs} will go on under today's plugins and policy."));
            } else {
                left += runs;
            }
        }
        let before = std::mem::replace(orphans, left);
        if before == 0 && *orphans > 0 {
            harness
                .workspace()
                .reporter()
                .warn(&format!("{} {HELD_UP}", counted(*orphans, "unfinished run")));
        }
        Ok(())
    }
}
