//! Learns of what other processes write, and does a worker's upkeep, in the background.

use std::sync::Arc;
use std::time::Duration;

use paddock_agent::StoreError;
use tokio::sync::watch::Receiver;

use crate::database::{Backend, Database};
use crate::value::Row;

/// How often the store is asked whether anything has changed.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How often it is searched for what only time brings about.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

impl Database {
    /// Wakes its holder soon after any process has written, which makes the number grow, and at
    /// least once a second, since jobs also become ready with time.
    pub fn changes(&self) -> Receiver<u64> {
        self.start_polling();
        self.0.process.changes.subscribe()
    }

    /// Wakes its holder as soon as this process, driving the tree of `root`, has written to it.
    /// [`Self::changes`] tells of that only at the next poll, or every write would wake everyone.
    pub fn own_changes(&self, root: &str) -> Receiver<()> {
        self.start_polling();
        self.0.process.followed.lock().entry(root.to_owned()).or_default().subscribe()
    }

    pub(crate) fn start_polling(&self) {
        self.0.process.polling.call_once(|| {
            // So that `prune` knows that it is not alone. A failure shows at the first write.
            let _ = self.announce_process();
            self.every(POLL_INTERVAL, Self::poll);
            self.every(SWEEP_INTERVAL, Self::sweep);
            self.every(SWEEP_INTERVAL, async |database: Self| {
                database.0.process.changes.send_modify(|_| {});
                database.0.process.followed.lock().retain(|_, it| it.receiver_count() > 0);
                if let Backend::Sqlite(sqlite) = &database.0.backend {
                    sqlite.keep_reserve();
                }
                Ok(())
            });
        });
    }

    /// Does `job` again and again, for as long as anything else uses the store.
    pub(crate) fn every<F>(&self, pause: Duration, job: impl Fn(Self) -> F + Send + 'static)
    where
        F: Future<Output = Result<(), StoreError>> + Send,
    {
        let shared = Arc::downgrade(&self.0);
        tokio::spawn(async move {
            let mut was_failing = false;
            loop {
                tokio::time::sleep(pause).await;
                let Some(shared) = shared.upgrade() else { return };
                let error = job(Self(shared)).await.err();
                if let Some(error) = error.as_ref().filter(|_| !was_failing) {
                    tracing::warn!(%error, "the store cannot be kept up");
                }
                was_failing = error.is_some();
            }
        });
    }

    async fn poll(self) -> Result<(), StoreError> {
        let process = &self.0.process;
        let revision = self.read(|tx| tx.find(tx.dialect().revision, &[], Row::take)).await?;
        if *process.revision.lock() != revision {
            process.notify();
            self.forward_cancellations().await?;
            *process.revision.lock() = revision;
        }
        Ok(())
    }
}
