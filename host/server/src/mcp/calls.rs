//! Makes a call as a run: the one that waits for this very call, or else a new one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use anyhow::Result;
use paddock_agent::run::{Ask, Event, Goal, Run, Start, Status};
use paddock_agent::{Recorder, StoreError, load};
use paddock_policy::Marks;
use serde_json::Value;

use super::RUN_KIND;
use crate::harness::{Attendance, Harness};
use crate::store::call_hash;

type Turn = tokio::sync::Mutex<()>;

#[derive(Default)]
pub(super) struct Calls {
    /// Equal calls take turns at a waiting run, which would otherwise look gone to all but one.
    turns: Mutex<HashMap<String, Weak<Turn>>>,
}

impl Calls {
    /// Drives the call until it stops. `None`: it was cancelled before it had a run.
    /// `is_answered` tells the ask that the call brings an answer to.
    pub(super) async fn make(
        &self,
        harness: &Harness,
        tool: &str,
        args: Value,
        attendance: &Attendance,
        is_answered: impl Fn(&Ask) -> bool,
    ) -> Result<Option<Arc<Recorder>>> {
        let hash = call_hash(tool, &args);
        let turn = self.turn(&hash);
        let Some(held) = attendance.cancel.run_until_cancelled(turn.lock()).await else {
            return Ok(None);
        };
        let mut waiting = Vec::new();
        for id in harness.store().waiting_calls(RUN_KIND, &hash).await? {
            waiting.push(load(harness.store(), &id).await?);
        }
        waiting.retain(|run| run.status() == Status::Waiting);
        waiting.sort_by_key(|run| run.open_approvals().map(|it| !is_answered(&it.ask)).max());
        for run in waiting {
            if let Some(recorder) = take_up(harness, run, attendance).await? {
                return drive(harness, recorder, attendance).await.map(Some);
            }
        }
        drop(held);

        // A model wrote the arguments, so the run has no user's words.
        let mut start = Start::new(Goal::Call { tool: tool.to_owned(), args }, RUN_KIND);
        start.marks = assumed_marks(harness);
        drive(harness, harness.start(start, attendance), attendance).await.map(Some)
    }

    fn turn(&self, hash: &str) -> Arc<Turn> {
        let mut turns = self.turns.lock().unwrap_or_else(PoisonError::into_inner);
        turns.retain(|_, turn| turn.strong_count() > 0);
        turns.get(hash).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turn = Arc::default();
            turns.insert(hash.to_owned(), Arc::downgrade(&turn));
            turn
        })
    }
}

/// Resumes a waiting run, unless another process is first. That is how one yes serves one call.
async fn take_up(
    harness: &Harness,
    run: Run,
    attendance: &Attendance,
) -> Result<Option<Arc<Recorder>>> {
    let recorder = match harness.resume(run, attendance).await {
        Err(error) if matches!(error.downcast_ref(), Some(StoreError::Conflict)) => {
            return Ok(None);
        }
        resumed => resumed?,
    };
    // The config may have become stricter while it waited.
    let marks = assumed_marks(harness);
    if recorder.read(|run| run.marks.clone().absorb(&marks)) {
        recorder.record(Event::Marked(marks));
    }
    Ok(Some(recorder))
}

async fn drive(
    harness: &Harness,
    mut recorder: Arc<Recorder>,
    attendance: &Attendance,
) -> Result<Arc<Recorder>> {
    // An answer from the command line may come in just as the run stops to wait for it.
    let answered = |run: &Run| {
        let is_free = run.status() == Status::Waiting && run.open_approvals().next().is_none();
        is_free.then(|| run.clone())
    };
    harness.drive(&recorder, None, attendance).await?;
    if let Some(run) = recorder.read(answered)
        && let Some(resumed) = take_up(harness, run, attendance).await?
    {
        recorder = resumed;
        harness.drive(&recorder, None, attendance).await?;
    }
    Ok(recorder)
}

/// Each cause completes "this run has …".
fn assumed_marks(harness: &Harness) -> Marks {
    let config = &harness.workspace().config.mcp;
    let cause = |done: &str, key: &str| format!("an MCP client that may have {done} (`mcp.{key}`)");
    Marks {
        private: config.assume_private.then(|| cause("read private data", "assume_private")),
        untrusted: (config.assume_untrusted)
            .then(|| cause("seen untrusted text", "assume_untrusted")),
    }
}
