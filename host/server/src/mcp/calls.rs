//! Makes a call as a run: the one that waits for this very call, or else a new one.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use anyhow::{Result, bail};
use paddock_agent::run::{Ask, Event, Goal, Run, Status};
use paddock_agent::{Recorder, StoreError, load};
use paddock_harness::harness::{Driver, ModelOverrides, RunHooks};
use paddock_harness::{Error, Harness, Task};
use paddock_policy::Marks;
use paddock_store::call_hash;
use parking_lot::Mutex;

use super::RUN_KIND;
use super::records::{Records, has_only_read};

type CallLock = tokio::sync::Mutex<()>;

#[derive(Default)]
pub(super) struct Calls {
    /// Equal calls take turns at a waiting run, which would otherwise look gone to all but one.
    locks: Mutex<HashMap<String, Weak<CallLock>>>,
    pub records: Records,
}

impl Calls {
    /// Drives the call until it stops. `None`: it was cancelled before it had a run.
    /// `is_answered` tells the ask that the call brings an answer to.
    pub(super) async fn make(
        &self,
        harness: &Harness,
        task: Task,
        hooks: &RunHooks,
        is_answered: impl Fn(&Ask) -> bool,
    ) -> Result<Option<Arc<Recorder>>> {
        let call = harness.prepare(task.with_origin(RUN_KIND, assumed_marks(harness))).await?;
        let Goal::Call { tool, args } = &call.start.goal else { bail!("the task is no call") };
        let hash = call_hash(tool, args);
        let lock = self.lock(&hash);
        let Some(held) = hooks.cancel.run_until_cancelled(lock.lock()).await else {
            return Ok(None);
        };
        let mut waiting = Vec::new();
        for id in harness.store().waiting_calls(RUN_KIND, &hash).await? {
            waiting.extend(harness.runs().unless_damaged(load(harness.store(), &id).await).await?);
        }
        waiting.retain(|run| run.status() == Status::Waiting);
        waiting.sort_by_key(|run| run.open_approvals().map(|it| !is_answered(&it.ask)).max());
        for run in waiting {
            if let Some(driver) = try_resume(harness, run, hooks).await? {
                return self.drive(harness, driver, hooks).await.map(Some);
            }
        }
        drop(held);

        let driver = call.begin(hooks.clone()).await?;
        self.drive(harness, driver, hooks).await.map(Some)
    }

    async fn drive(
        &self,
        harness: &Harness,
        mut driver: Driver,
        hooks: &RunHooks,
    ) -> Result<Arc<Recorder>> {
        // An answer from the command line may come in just as the run stops to wait for it.
        let answered = |run: &Run| {
            let is_free = run.status() == Status::Waiting && run.open_approvals().next().is_none();
            is_free.then(|| run.clone())
        };
        driver.drive_unsaved().await?;
        if driver.recorder.read(has_only_read) {
            let recorder = Arc::clone(&driver.recorder);
            self.records.save_soon(driver, harness).await?;
            return Ok(recorder);
        }
        driver.save().await?;
        if let Some(run) = driver.recorder.read(answered)
            && let Some(resumed) = try_resume(harness, run, hooks).await?
        {
            driver = resumed;
            driver.drive().await?;
        }
        Ok(driver.recorder)
    }

    fn lock(&self, hash: &str) -> Arc<CallLock> {
        let mut locks = self.locks.lock();
        locks.retain(|_, lock| lock.strong_count() > 0);
        locks.get(hash).and_then(Weak::upgrade).unwrap_or_else(|| {
            let lock = Arc::default();
            locks.insert(hash.to_owned(), Arc::downgrade(&lock));
            lock
        })
    }
}

/// Resumes a waiting run, unless another process is first. That is how one yes serves one call.
async fn try_resume(harness: &Harness, run: Run, hooks: &RunHooks) -> Result<Option<Driver>> {
    let driver = match harness.resume_driver(run, &ModelOverrides::new(), hooks.clone()).await {
        Err(Error::Store(StoreError::Conflict)) => return Ok(None),
        taken => taken?,
    };
    // The config may have become stricter while it waited.
    let (recorder, marks) = (&driver.recorder, assumed_marks(harness));
    if recorder.read(|run| run.marks.clone().absorb(&marks)) {
        recorder.record(Event::Marked(marks));
    }
    Ok(Some(driver))
}

/// Each cause completes "this run has …".
fn assumed_marks(harness: &Harness) -> Marks {
    let config = &harness.workspace().config.mcp;
    let cause = |done: &str, key: &str| {
        format!("been started by an MCP client that may have {done} (`mcp.{key}`)")
    };
    Marks {
        private: config.assume_private.then(|| cause("read private data", "assume_private")),
        untrusted: (config.assume_untrusted)
            .then(|| cause("seen untrusted text", "assume_untrusted")),
    }
}
