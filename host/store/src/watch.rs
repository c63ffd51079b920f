//! Learns of what other processes write, and does a worker's chores, in the background.

use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::Duration;

use paddock_agent::StoreError;
use tokio::sync::watch::{Receiver, Sender};

use super::Database;
use super::value::Row;

/// How often the store is asked whether anything has changed.
const GLANCE: Duration = Duration::from_millis(100);
/// How often it is searched for what only time brings about.
const ROUND: Duration = Duration::from_secs(1);

pub(super) struct Watch {
    changes: Sender<u64>,
    started: Once,
    revision: Mutex<Option<String>>,
    /// That of this process's latest claim.
    fingerprint: Mutex<Option<String>>,
}

impl Default for Watch {
    fn default() -> Self {
        let (revision, fingerprint) = Default::default();
        Self { changes: Sender::new(0), started: Once::new(), revision, fingerprint }
    }
}

impl Watch {
    /// Tells everyone who listens that something was written.
    pub(super) fn ring(&self) {
        self.changes.send_modify(|count| *count += 1);
    }

    pub(super) fn fingerprint(&self) -> Option<String> {
        lock(&self.fingerprint).clone()
    }

    /// Notes that this process takes jobs with `fingerprint`, and says whether that is news.
    pub(super) fn works_under(&self, fingerprint: &str) -> bool {
        lock(&self.fingerprint).replace(fingerprint.to_owned()).as_deref() != Some(fingerprint)
    }
}

impl Database {
    /// Wakes its holder soon after any process has written, which makes the number grow, and at
    /// least once a second, since jobs also become ready with time.
    pub(crate) fn changes(&self) -> Receiver<u64> {
        self.keep_watch();
        self.0.watch.changes.subscribe()
    }

    pub(super) fn keep_watch(&self) {
        self.0.watch.started.call_once(|| {
            self.every(GLANCE, Self::glance);
            self.every(ROUND, Self::sweep);
            self.every(ROUND, async |database: Self| {
                database.0.watch.changes.send_modify(|_| {});
                Ok(())
            });
        });
    }

    /// Does `chore` again and again, for as long as anything else uses the store.
    pub(super) fn every<F>(&self, pause: Duration, chore: impl Fn(Self) -> F + Send + 'static)
    where
        F: Future<Output = Result<(), StoreError>> + Send,
    {
        let shared = Arc::downgrade(&self.0);
        tokio::spawn(async move {
            let mut was_failing = false;
            loop {
                tokio::time::sleep(pause).await;
                let Some(shared) = shared.upgrade() else { return };
                let error = chore(Self(shared)).await.err();
                if let Some(error) = error.as_ref().filter(|_| !was_failing) {
                    tracing::warn!(%error, "the store cannot be kept up");
                }
                was_failing = error.is_some();
            }
        });
    }

    async fn glance(self) -> Result<(), StoreError> {
        let watch = &self.0.watch;
        let revision = self.read(|tx| tx.find(tx.dialect().revision, &[], Row::take)).await?;
        if *lock(&watch.revision) != revision {
            watch.ring();
            self.heed_cancellations().await?;
            *lock(&watch.revision) = revision;
        }
        Ok(())
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
