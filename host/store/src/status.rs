//! The status of a run, as the store knows it.

use std::fmt;

use paddock_agent::run::Status;
use serde::Serialize;

/// The status of a run. Beyond what its events say, this tells of queues and dead processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunStatus {
    /// It waits for a worker.
    Queued,
    /// A live process is driving it.
    Running,
    /// Its process died. It can be resumed.
    Interrupted,
    /// It waits for a person.
    Waiting,
    /// It has its answer.
    Finished,
    /// A limit ended it.
    Limit,
    /// An error ended it.
    Failed,
    /// Someone stopped it.
    Cancelled,
}

impl RunStatus {
    /// Every status.
    pub const ALL: &[Self] = &[
        Self::Queued,
        Self::Running,
        Self::Interrupted,
        Self::Waiting,
        Self::Finished,
        Self::Limit,
        Self::Failed,
        Self::Cancelled,
    ];

    /// Its name in JSON, in flags and in the store.
    pub fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Interrupted => "interrupted",
            Self::Waiting => "waiting",
            Self::Finished => "finished",
            Self::Limit => "limit",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    /// The status with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|status| status.name() == name)
    }

    /// Whether nothing more happens unless someone resumes the run.
    pub fn is_over(self) -> bool {
        matches!(self, Self::Finished | Self::Limit | Self::Failed | Self::Cancelled)
    }
}

impl From<Status> for RunStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Running => Self::Running,
            Status::Waiting => Self::Waiting,
            Status::Finished => Self::Finished,
            Status::Limit => Self::Limit,
            Status::Cancelled => Self::Cancelled,
            _ => Self::Failed,
        }
    }
}

impl fmt::Display for RunStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
