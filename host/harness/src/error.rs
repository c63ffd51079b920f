//! Why the harness did not do what it was asked.

use std::fmt::Display;

use jiff::Timestamp;
use paddock_agent::StoreError;

/// Why a request to the harness failed. Each message names the cause, and the cure if there is one.
///
/// A run that fails is no error: its [`Report`](crate::Report) says so.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request is wrong, such as a task that is empty or names an unknown workflow.
    #[error("{0}")]
    Invalid(String),
    /// The workspace is wrong, such as a bad config or a missing key.
    #[error("{0}")]
    Config(String),
    /// There is no such run or ask.
    #[error("{0}")]
    NotFound(String),
    /// The ask does not take this answer.
    #[error(transparent)]
    Unanswerable(#[from] Unanswerable),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A run could not be saved, so it caused no more effects. It can be resumed from its last save.
    #[error("{failure}")]
    Interrupted {
        /// The run's id.
        run_id: String,
        /// Why it could not be saved.
        failure: StoreError,
    },
    /// Anything else.
    #[error("{0}")]
    Failed(String),
}

/// Why an ask does not take an answer. Each variant holds the ask's id.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Unanswerable {
    /// Someone has answered it.
    #[error("{id} was already {} by {by} at {at:.0}", if *approved { "approved" } else { "denied" })]
    Decided {
        /// The ask's id.
        id: String,
        /// Whether the answer was a yes.
        approved: bool,
        /// Who answered.
        by: String,
        /// When they did.
        at: Timestamp,
    },
    /// It expired at this time.
    #[error("{0} expired at {1:.0}")]
    Expired(String, Timestamp),
    /// Its call has ended, or has asked something else.
    #[error("{0} no longer waits, because its run has moved on")]
    Moot(String),
    /// Its run was cancelled. It waits again once the run is resumed.
    #[error("the run of {0} was cancelled")]
    Cancelled(String),
    /// It can only be approved once.
    #[error("{0} is asked every time, so a yes cannot be remembered")]
    AskedEveryTime(String),
    /// Only some files were to land, and they cannot, for this reason.
    #[error("{0} was not answered: {1}")]
    Selection(String, String),
}

impl Error {
    /// Classifies `error`. A [`UsageError`] becomes the variant `mistake`.
    fn classify(error: anyhow::Error, mistake: fn(String) -> Self) -> Self {
        error.downcast::<Self>().unwrap_or_else(|error| match error.downcast_ref::<StoreError>() {
            Some(failure) => Self::Store(failure.clone()),
            None if is_usage(&error) => mistake(format!("{error:#}")),
            None => Self::Failed(format!("{error:#}")),
        })
    }

    /// For an error in checking a request.
    pub(crate) fn of_request(error: anyhow::Error) -> Self {
        Self::classify(error, Self::Invalid)
    }

    /// For an error in reading the workspace.
    pub(crate) fn of_workspace(error: anyhow::Error) -> Self {
        Self::classify(error, Self::Config)
    }
}

/// A mistake in what the operator typed or configured, as opposed to a failure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub String);

/// A [`UsageError`] with this message.
pub fn usage(message: impl Display) -> anyhow::Error {
    UsageError(message.to_string()).into()
}

/// Whether `error` is a mistake in what was typed or configured.
pub fn is_usage(error: &anyhow::Error) -> bool {
    // `is` sees into contexts and `chain` into sources; neither sees both.
    error.is::<UsageError>()
        || error.chain().any(|cause| cause.is::<UsageError>())
        || matches!(
            error.downcast_ref(),
            Some(Error::Invalid(_) | Error::Config(_) | Error::NotFound(_))
        )
}
