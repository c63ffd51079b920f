//! Stops a run whose plugins or policy are out of date, so that it goes on under the new ones.
//!
//! It waits for the calls under way. One that was cut off would start again on other code, or be
//! refused, after it has had effects.

use std::collections::HashSet;

use paddock_agent::run::{CallId, Event, Run};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// Watches one tree of runs.
pub(super) struct Handover {
    outdated: CancellationToken,
    stop: CancellationToken,
    /// The calls under way, each with its run.
    calls: Mutex<HashSet<(String, CallId)>>,
}

impl Handover {
    pub(super) fn new(outdated: CancellationToken, stop: CancellationToken) -> Self {
        Self { outdated, stop, calls: Mutex::default() }
    }

    /// Follows the calls. When the last one ends, the run is stopped before another can begin.
    pub(super) fn observe(&self, run: &Run, event: &Event) {
        match event {
            Event::Began(call, _) => drop(self.calls.lock().insert((run.id.clone(), *call))),
            Event::Observed(call, _) => drop(self.calls.lock().remove(&(run.id.clone(), *call))),
            Event::Stopped(_) => self.calls.lock().retain(|(id, _)| *id != run.id),
            _ => return,
        }
        self.stop_if_due();
    }

    /// Covers a run that goes out of date between calls, such as while the model writes.
    pub(super) async fn watch(&self) {
        self.outdated.cancelled().await;
        self.stop_if_due();
    }

    fn stop_if_due(&self) {
        if self.outdated.is_cancelled() && self.calls.lock().is_empty() {
            self.stop.cancel();
        }
    }
}
