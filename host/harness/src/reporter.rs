//! Where the harness sends what a person may want to know, since it never prints.

use paddock_agent::model::Preparation;

/// Receives the warnings and the progress that belong to no run.
///
/// A text may quote a plugin or a file, so escape it for the place where it is shown.
pub trait Reporter: Send + Sync {
    /// Receives one message.
    fn message(&self, level: Level, text: &str);

    /// Slow work has begun, with this many steps if they are known. It ends when the result is dropped.
    fn begin(&self, _activity: &str, _steps: Option<usize>) -> Box<dyn Progress> {
        Box::new(Unshown)
    }

    /// The embedded model is being downloaded or converted, which happens once.
    fn model_progress(&self, _progress: Preparation<'_>) {}
}

/// Slow work that is under way.
pub trait Progress: Send + Sync {
    /// This many more steps are done.
    fn advance(&self, steps: usize);
}

/// How serious a message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Nothing is wrong.
    Note,
    /// Something was skipped or failed, and the rest goes on.
    Warning,
    /// Work has stopped.
    Error,
}

impl dyn Reporter {
    /// Sends a [`Level::Note`].
    pub fn note(&self, text: &str) {
        self.message(Level::Note, text);
    }

    /// Sends a [`Level::Warning`].
    pub fn warn(&self, text: &str) {
        self.message(Level::Warning, text);
    }
}

/// The default reporter, which turns messages into `tracing` events.
pub(crate) struct Tracing;

impl Reporter for Tracing {
    fn message(&self, level: Level, text: &str) {
        match level {
            Level::Note => tracing::info!(text),
            Level::Warning => tracing::warn!(text),
            Level::Error => tracing::error!(text),
        }
    }
}

struct Unshown;

impl Progress for Unshown {
    fn advance(&self, _: usize) {}
}
