//! What a server tells its operator.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use paddock_harness::{Harness, Reporter};
use parking_lot::Mutex;

const AGAIN_AFTER: Duration = Duration::from_secs(60);
const REMEMBERED: usize = 32;

/// The harness's reporter, and the faults that it was told of lately.
pub(crate) struct Log {
    reporter: Arc<dyn Reporter>,
    said: Mutex<Vec<(String, Instant)>>,
}

impl Log {
    pub(crate) fn new(harness: &Harness) -> Self {
        Self { reporter: Arc::clone(harness.workspace().reporter()), said: Mutex::default() }
    }

    pub(crate) fn note(&self, text: &str) {
        self.reporter.note(text);
    }

    /// Warns of `fault`, but not again for each request and run that meets it.
    pub(crate) fn warn_once(&self, fault: impl Display) {
        let fault = fault.to_string();
        let mut said = self.said.lock();
        said.retain(|(_, at)| at.elapsed() < AGAIN_AFTER);
        if said.iter().all(|(earlier, _)| *earlier != fault) {
            self.reporter.warn(&fault);
            said.insert(0, (fault, Instant::now()));
            said.truncate(REMEMBERED);
        }
    }
}
