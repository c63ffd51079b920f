//! The runs that this process drives, so that they can be cancelled by their ids.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

#[derive(Clone, Default)]
pub(super) struct Driving(Arc<Mutex<HashMap<String, Signals>>>);

#[derive(Clone)]
struct Signals {
    cancel: CancellationToken,
    stopped: CancellationToken,
}

/// Keeps a run listed while it lives.
pub(super) struct Listed {
    driving: Driving,
    id: String,
    stopped: CancellationToken,
}

impl Driving {
    pub(super) fn list(&self, id: &str, cancel: &CancellationToken) -> Listed {
        let stopped = CancellationToken::new();
        self.0
            .lock()
            .insert(id.to_owned(), Signals { cancel: cancel.clone(), stopped: stopped.clone() });
        Listed { driving: self.clone(), id: id.to_owned(), stopped }
    }

    /// Cancels the run `id` if it is listed, and waits until it has stopped.
    pub(super) async fn stop(&self, id: &str) {
        let listed = self.0.lock().get(id).cloned();
        if let Some(Signals { cancel, stopped }) = listed {
            cancel.cancel();
            stopped.cancelled().await;
        }
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        let mut runs = self.driving.0.lock();
        self.stopped.cancel();
        // The run may have been resumed already, and listed anew.
        if runs.get(&self.id).is_some_and(|signals| signals.stopped.is_cancelled()) {
            runs.remove(&self.id);
        }
    }
}
