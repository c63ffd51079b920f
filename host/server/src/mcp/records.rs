//! Saves the record of a call that has only read after its reply, which then need not wait.

use std::sync::Arc;

use paddock_agent::run::{Access, Call, Deed, Run, Status};
use paddock_harness::harness::Driver;
use paddock_harness::{Error, Harness, Level};
use paddock_policy::Action;
use tokio::sync::Mutex;

/// One record at most is behind its reply, so a crash or a full disk loses no more.
#[derive(Default)]
pub(super) struct Records {
    /// Set when a save after a reply fails, until a read is saved again. Such a save holds the lock.
    has_failed: Arc<Mutex<bool>>,
}

impl Records {
    /// Saves after the reply or, while the store is slow or failing, now.
    pub(super) async fn save_soon(&self, driver: Driver, harness: &Harness) -> Result<(), Error> {
        let Ok(mut has_failed) = Arc::clone(&self.has_failed).try_lock_owned() else {
            return driver.save().await;
        };
        if *has_failed {
            return driver.save().await.inspect(|()| *has_failed = false);
        }
        let workspace = Arc::clone(harness.workspace());
        tokio::spawn(async move {
            // The reply goes first.
            tokio::task::yield_now().await;
            if let Err(error) = driver.save().await {
                *has_failed = true;
                let message = format!("a read was answered, but is not on record: {error}");
                workspace.reporter().message(Level::Error, &message);
            }
        });
        Ok(())
    }

    /// Waits for the record that is behind, if one is.
    pub(super) async fn saved(&self) {
        drop(self.has_failed.lock().await);
    }
}

/// Whether `run` has finished with nothing but reads of files, all allowed unasked.
pub(super) fn has_only_read(run: &Run) -> bool {
    let is_read = |it: &Access| {
        matches!(it.deed, Deed::Action(Action::Call | Action::Read { .. }) | Deed::List(_))
    };
    let only_reads = |call: &Call| {
        // A retry begins with a clean record of requests.
        call.beginning.as_ref().is_some_and(|it| it.read_only)
            && (call.retries == 0 && call.exchanges.is_empty() && !call.may_have_acted())
            && call.accesses.iter().all(is_read)
            && call.refusals().next().is_none()
    };
    run.status() == Status::Finished && run.approvals.is_empty() && run.calls.iter().all(only_reads)
}
