//! When a model's reply is saved.

use std::convert::Infallible;
use std::time::Duration;

use super::RunLoop;
use crate::run::Call;
use crate::store::{Durability, StoreError};

/// How long the save of a reply whose calls only read waits for the next request.
const DELAY: Duration = Duration::from_millis(10);

impl RunLoop<'_> {
    /// Saves the latest reply before its calls run. If they can only read, they most likely end at
    /// once, and the save before the next request serves for both.
    pub(super) async fn save_reply(&self) -> Result<(), StoreError> {
        if self.will_only_read() {
            self.unsaved_reply.notify_one();
            return Ok(());
        }
        self.calls.recorder.save(Durability::Process).await
    }

    /// Saves such a reply where the next request is slow to come.
    pub(super) async fn save_late_replies(&self) -> Infallible {
        loop {
            self.unsaved_reply.notified().await;
            tokio::time::sleep(DELAY).await;
            // The save before any request or effect tries again, and stops the run if it fails.
            let _ = self.calls.recorder.save(Durability::Process).await;
        }
    }

    fn will_only_read(&self) -> bool {
        let gate = self.calls.gate;
        let only_reads = |call: &Call| gate.offer(&call.name).is_some_and(|it| it.only_reads);
        gate.validators().is_empty()
            && self.calls.recorder.read(|run| {
                run.unfinished_calls().next().is_some() && run.unfinished_calls().all(only_reads)
            })
    }
}
