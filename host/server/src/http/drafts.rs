//! The replies that this worker's runs are being sent. Streams here get each piece at once. Those on
//! other workers get the text so far through the store, a few times a second.

use std::collections::HashMap;
use std::time::Duration;

use paddock_agent::StoreError;
use paddock_store::{Database, Draft};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::log::Log;

const SHARE_INTERVAL: Duration = Duration::from_millis(100);

/// By the run's id.
#[derive(Default)]
pub(super) struct Drafts(Mutex<HashMap<String, watch::Receiver<Draft>>>);

/// Keeps a run among the [`Drafts`] while it lives.
pub(super) struct Listed<'a> {
    drafts: &'a Drafts,
    run: String,
    pub writer: watch::Sender<Draft>,
}

impl Drafts {
    pub(super) fn list(&self, run: &str) -> Listed<'_> {
        let (writer, reader) = watch::channel(Draft::default());
        self.0.lock().insert(run.to_owned(), reader);
        Listed { drafts: self, run: run.to_owned(), writer }
    }

    /// `None` unless this worker drives `run`.
    pub(super) fn watch(&self, run: &str) -> Option<watch::Receiver<Draft>> {
        self.0.lock().get(run).cloned()
    }

    /// Shares those that other workers want, for ever.
    pub(super) async fn share(&self, store: &Database, log: &Log) {
        let mut shared = HashMap::new();
        loop {
            sleep(SHARE_INTERVAL).await;
            if !self.0.lock().is_empty() {
                self.share_once(store, &mut shared)
                    .await
                    .unwrap_or_else(|error| log.warn_once(error));
            }
        }
    }

    /// `shared` has the request and the length of what was last written for each run.
    async fn share_once(
        &self,
        store: &Database,
        shared: &mut HashMap<String, (u64, usize)>,
    ) -> Result<(), StoreError> {
        let mut before = std::mem::take(shared);
        for run in store.wanted_drafts().await? {
            let Some(draft) = self.watch(&run).map(|it| it.borrow().clone()) else { continue };
            let now = (draft.request, draft.text.len());
            if before.remove(&run) != Some(now) {
                store.share_draft(&run, draft).await?;
            }
            shared.insert(run, now);
        }
        Ok(())
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        let mut runs = self.drafts.0.lock();
        // The run may have been claimed again already.
        if runs.get(&self.run).is_some_and(|it| it.same_channel(&self.writer.subscribe())) {
            runs.remove(&self.run);
        }
    }
}
