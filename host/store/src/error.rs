//! Why a piece of work on the store failed.

use paddock_agent::StoreError;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

/// Why a transaction was rolled back.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    #[cfg(feature = "postgres")]
    Postgres(#[from] tokio_postgres::Error),
    /// What is stored is not what was written.
    #[error("{0}")]
    Damaged(String),
    /// The caller gets this as it is.
    #[error(transparent)]
    Refused(#[from] StoreError),
}

impl Fault {
    /// Attributes damage to the run that was being read, so that no other run fails with it.
    pub(crate) fn in_run(self, run: &str) -> Self {
        match self {
            Self::Damaged(cause) => StoreError::Damaged { run: run.to_owned(), cause }.into(),
            other => other,
        }
    }
}

impl From<tokio::task::JoinError> for Fault {
    fn from(cause: tokio::task::JoinError) -> Self {
        StoreError::Backend(format!("work on the store was cut short: {cause}")).into()
    }
}
