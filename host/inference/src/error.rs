//! Why a model cannot be converted, loaded or asked.

use std::fmt::Display;

/// A failure. Its message does not name the model, which the caller knows better.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The prompt leaves no room for a reply.
    #[error("the prompt has {tokens} tokens, and the context window holds {window}")]
    TooLong {
        /// The prompt's length.
        tokens: usize,
        /// The most tokens of a prompt and its reply.
        window: usize,
    },
    /// The caller's callback said to stop.
    #[error("it was stopped")]
    Stopped,
    /// A file is missing or damaged, or holds a model of another kind.
    #[error("{0}")]
    Unusable(String),
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) trait Context<T> {
    /// The error, after the name of the file or the part that it is about.
    fn about(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Display> Context<T> for std::result::Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|error| {
            // With `RUST_BACKTRACE` set, candle's errors go on with a backtrace.
            let error = error.to_string();
            Error::Unusable(format!("{subject}: {:.300}", error.lines().next().unwrap_or_default()))
        })
    }
}

/// Fails with `problem` unless the condition `holds`.
pub(crate) fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Unusable(problem())) }
}
