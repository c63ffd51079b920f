//! How a command ends.

use std::process::ExitCode;

use paddock_harness::error::is_usage;

/// The exit statuses that scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    /// It did what was asked.
    Done = 0,
    /// It tried and failed.
    Failed = 1,
    /// The command line or the config is wrong.
    Usage = 2,
    /// A run waits for a person.
    Waiting = 3,
    /// A limit ended the run.
    Limit = 4,
}

impl Exit {
    /// The status for a command that ended in `error`.
    pub(crate) fn of(error: &anyhow::Error) -> Self {
        if is_usage(error) { Self::Usage } else { Self::Failed }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

#[cfg(test)]
mod tests {
    use paddock_harness::error::{UsageError, usage};

    use super::*;

    #[test]
    fn a_usage_error_exits_2_however_it_is_wrapped() {
        let other = || anyhow::anyhow!("disk full");
        assert_eq!(Exit::of(&usage("typo").context("loading")), Exit::Usage);
        assert_eq!(Exit::of(&other().context(UsageError("typo".into()))), Exit::Usage);
        assert_eq!(Exit::of(&other()), Exit::Failed);
    }
}
