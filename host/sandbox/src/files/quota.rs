//! What one call may use, which also bounds the host memory that it can tie up.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::fault::{Attempt, Fault};
use crate::{Limits, Refusal};

/// The old content kept for undo, unless `write_mb` is more.
const KEPT_MB: u64 = 64;
/// The folder listings held open at once.
const LISTED_MB: u64 = 64;

/// The budgets of one call.
pub(super) struct Quota {
    /// Bytes written, copied into the stage, or skipped over. Deleting gives none back.
    pub(super) written: Budget,
    /// Bytes of old content that the change set will hold.
    pub(super) kept: Budget,
    /// Files and folders touched.
    pub(super) files: Budget,
    /// Files, folders and listings open now.
    pub(super) handles: Arc<Budget>,
    /// Bytes that open listings hold now.
    pub(super) listed: Arc<Budget>,
}

impl Quota {
    pub(super) fn new(limits: &Limits) -> Self {
        let [write_mb, files, open] =
            [limits.write_mb, limits.files, limits.open_files].map(u64::from);
        let kept_mb = write_mb.max(KEPT_MB);
        Self {
            written: Budget::new(write_mb << 20, |limit| {
                format!("a call may write {} MiB; raise `limits.write_mb`", limit >> 20)
            }),
            kept: Budget::new(kept_mb << 20, |limit| {
                format!(
                    "a call may replace or delete {} MiB, which is kept for undo; \
                     set `limits.write_mb` higher than that",
                    limit >> 20
                )
            }),
            files: Budget::new(files, |limit| {
                format!("a call may change {limit} files and folders; raise `limits.files`")
            }),
            handles: Arc::new(Budget::new(open, |limit| {
                format!("a call may have {limit} files open at once; raise `limits.open_files`")
            })),
            listed: Arc::new(Budget::new(LISTED_MB << 20, |limit| {
                format!("a call may have {} MiB of folder listings open at once", limit >> 20)
            })),
        }
    }
}

/// An amount that can be used up.
pub(super) struct Budget {
    limit: u64,
    used: AtomicU64,
    explain: fn(u64) -> String,
}

/// A budget does not reach.
pub(super) struct Exceeded(String);

impl Exceeded {
    pub(super) fn by(self, attempt: Attempt) -> Fault {
        Fault::Refused(attempt, Refusal::Sandbox(self.0), ErrorCode::Quota)
    }
}

impl Budget {
    fn new(limit: u64, explain: fn(u64) -> String) -> Self {
        Self { limit, used: AtomicU64::new(0), explain }
    }

    /// Whether `amount` is left.
    pub(super) fn check(&self, amount: u64) -> Result<(), Exceeded> {
        let left = self.limit.saturating_sub(self.used.load(Relaxed));
        if amount <= left { Ok(()) } else { Err(Exceeded((self.explain)(self.limit))) }
    }

    /// Takes all of `amount`, or nothing. A call runs on one task, so nothing comes in between.
    pub(super) fn spend(&self, amount: u64) -> Result<(), Exceeded> {
        self.check(amount)?;
        self.used.fetch_add(amount, Relaxed);
        Ok(())
    }

    /// Takes `amount` until the lease is dropped.
    pub(super) fn lease(self: &Arc<Self>, amount: u64) -> Result<Lease, Exceeded> {
        self.spend(amount)?;
        Ok(Lease { budget: Arc::clone(self), amount })
    }
}

/// A part of a budget that is given back on drop.
pub(super) struct Lease {
    budget: Arc<Budget>,
    amount: u64,
}

impl Lease {
    pub(super) fn grow(&mut self, amount: u64) -> Result<(), Exceeded> {
        self.budget.spend(amount)?;
        self.amount += amount;
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.budget.used.fetch_sub(self.amount, Relaxed);
    }
}
