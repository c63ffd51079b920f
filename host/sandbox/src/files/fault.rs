//! Why a file operation did not happen, and who is told what.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::sync::{Arc, OnceLock};

use paddock_policy::{GuestPath, Policy};
use parking_lot::Mutex;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use crate::{Access, Guard, Refusal};

/// The most refusals remembered so as not to report them twice.
const MAX_REMEMBERED: usize = 10_000;

/// The trap raised when the guard rules [`Ruling::Halt`](crate::Ruling::Halt).
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the call was halted")]
pub(crate) struct Halted;

/// What the guest tried, as an owned [`Access`].
#[derive(Clone, Debug, Hash)]
pub(super) enum Attempt {
    Read(GuestPath),
    Write(GuestPath),
    Other(String),
}

impl Attempt {
    /// Refuses because the grants do not reach this far.
    pub(super) fn ungranted(self) -> Fault {
        Fault::Refused(self, Refusal::Policy, ErrorCode::Access)
    }

    /// Refuses whatever the grants say. To the guest this looks the same as [`Self::ungranted`].
    pub(super) fn forbidden(self, reason: &str) -> Fault {
        Fault::Refused(self, Refusal::Sandbox(reason.to_owned()), ErrorCode::Access)
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    /// An error that any filesystem might give, or a ruling that the guard knows of already.
    #[error(transparent)]
    Plain(#[from] ErrorCode),
    /// The guard is told why. The guest gets only the code.
    #[error("{2}")]
    Refused(Attempt, Refusal, ErrorCode),
    #[error(transparent)]
    Halt(Halted),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Plain(error.into())
    }
}

/// The one place where faults leave for the guest, and where refusals are reported.
pub(crate) struct Reporter {
    guard: Arc<dyn Guard>,
    hasher: RandomState,
    reported: Mutex<HashSet<u64>>,
    passed_over: OnceLock<fn(&GuestPath) -> bool>,
}

impl Reporter {
    pub(super) fn new(guard: Arc<dyn Guard>) -> Self {
        let (reported, passed_over) = Default::default();
        Self { guard, hasher: RandomState::new(), reported, passed_over }
    }

    /// An ungranted read of a path that passes `test` is still refused, but no longer reported,
    /// unless it has a name such as `.env`.
    pub(crate) fn pass_over(&self, test: fn(&GuestPath) -> bool) {
        self.passed_over.get_or_init(|| test);
    }

    /// Reports a refusal unless it repeats an earlier one, and gives what the guest is told.
    pub(super) fn settle(&self, fault: Fault) -> Result<ErrorCode, Halted> {
        let (attempt, refusal, code) = match fault {
            Fault::Plain(code) => return Ok(code),
            Fault::Halt(halted) => return Err(halted),
            Fault::Refused(Attempt::Read(path), Refusal::Policy, code)
                if self.passed_over.get().is_some_and(|test| test(&path))
                    && !Policy::default().is_hidden_from_any(&path) =>
            {
                return Ok(code);
            }
            Fault::Refused(attempt, refusal, code) => (attempt, refusal, code),
        };
        if self.is_new(&attempt, &refusal) {
            let access = match &attempt {
                Attempt::Read(path) => Access::Read(path),
                Attempt::Write(path) => Access::Write(path),
                Attempt::Other(what) => Access::Other(what),
            };
            self.guard.refused(access, refusal);
        }
        Ok(code)
    }

    fn is_new(&self, attempt: &Attempt, refusal: &Refusal) -> bool {
        let reason = match refusal {
            Refusal::Policy => None,
            Refusal::Sandbox(reason) => Some(reason),
        };
        let key = self.hasher.hash_one((attempt, reason));
        let mut reported = self.reported.lock();
        if reported.len() < MAX_REMEMBERED {
            reported.insert(key)
        } else {
            !reported.contains(&key)
        }
    }
}
