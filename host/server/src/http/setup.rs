//! The plugins and policy that this worker has now, and which runs that lets it take.
//!
//! A run is stamped with a fingerprint of both, and only a worker with the same one claims it.
//! Once none is left, a worker that saw its files change from it takes the run along.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use paddock_agent::StoreError;
use tokio::time::sleep;

use super::error::complain;
use crate::catalog::Catalog;
use crate::harness::Harness;
use crate::live::Live;
use crate::output;
use crate::view::counted;

const ROLL_CALL: Duration = Duration::from_secs(1);

/// Why such a run does not move, and the cure.
pub(super) const HELD_UP: &str = "started under plugins or a policy that no worker has now; \
    restore them, or start `paddock serve --adopt` to go on under today's";

/// Which runs a worker takes over once no other has their plugins and policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Adoption {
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
        let (catalog, fingerprint) = (Arc::clone(&harness.services.catalog), harness.fingerprint());
        let seen = Seen { catalog, fingerprint, former: BTreeSet::new() }.into();
        Self { live: Live::new(harness), adoption, seen }
    }

    /// As the files are now, or `None` while the config does not load.
    pub(super) async fn current(&self) -> Option<Setup> {
        let harness = self.live.for_run().await?;
        let mut seen = self.seen();
        if !Arc::ptr_eq(&seen.catalog, &harness.services.catalog) {
            let Seen { catalog, fingerprint, former } = &mut *seen;
            *catalog = Arc::clone(&harness.services.catalog);
            former.insert(std::mem::replace(fingerprint, harness.fingerprint()));
            former.remove(fingerprint);
        }
        Some(Setup { fingerprint: seen.fingerprint.clone(), harness })
    }

    /// Follows the files for ever, and tells the store what this worker has.
    pub(super) async fn keep_up(&self) {
        let roll_calls = async {
            let mut orphans = 0;
            loop {
                self.roll_call(&mut orphans).await.unwrap_or_else(complain);
                sleep(ROLL_CALL).await;
            }
        };
        tokio::join!(self.live.poll(), roll_calls);
    }

    /// `orphans` is how many runs no worker could take the last time.
    async fn roll_call(&self, orphans: &mut usize) -> Result<(), StoreError> {
        let drives = |it: &Setup| it.harness.workspace().config.serve.max_runs > 0;
        let Some(Setup { harness, fingerprint }) = self.current().await.filter(drives) else {
            return Ok(());
        };
        let store = harness.store();
        store.present(&fingerprint).await?;
        let mut left = 0;
        for (needed, runs) in store.orphans().await? {
            if self.adoption == Adoption::All || self.seen().former.contains(&needed) {
                store.adopt(&needed, &fingerprint).await?;
                let runs = counted(runs, "unfinished run");
                output::note(&format!("{runs} will go on under today's plugins and policy."));
            } else {
                left += runs;
            }
        }
        let before = std::mem::replace(orphans, left);
        if before == 0 && *orphans > 0 {
            output::warn(&format!("{} {HELD_UP}", counted(*orphans, "unfinished run")));
        }
        Ok(())
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
