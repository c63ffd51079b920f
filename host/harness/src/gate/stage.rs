//! The changes that a tree of runs holds for review. The record is the truth, and this its sum.

use paddock_agent::run::Run;
use paddock_agent::{Store, StoreError};
use paddock_sandbox::files::{ChangeSet, Held};
use parking_lot::Mutex;

use crate::blocking::in_place;

/// Shared by the runs of one tree, whose calls take turns to write.
pub(crate) struct Stage(Mutex<Contents>);

/// What a stage holds at one moment.
#[derive(Clone)]
pub(crate) struct Contents {
    pub held: Held,
    /// How many calls of the tree have ever been held.
    pub holds: usize,
}

impl Stage {
    /// Adds up the record of `root`, which must have its children.
    pub(crate) async fn load(store: &dyn Store, root: &Run) -> Result<Self, StoreError> {
        let (mut holds, mut blobs) = (root.stage.closed, Vec::new());
        if let Some(base) = &root.stage.base {
            holds = base.holds;
            blobs.push(store.blob(&root.id, &base.blob).await?);
        }
        for (run, _, hold) in root.held_calls() {
            if hold.order >= holds {
                holds = hold.order + 1;
                blobs.push(store.blob(&run.id, &hold.blob).await?);
            }
        }
        let sum = in_place(|| {
            blobs.iter().try_fold(ChangeSet::default(), |sum, blob| {
                anyhow::Ok(sum.then(&ChangeSet::from_bytes(blob)?.without_state())?)
            })
        });
        let held = Held::new(sum.map_err(|cause| damaged(&root.id, &cause))?);
        Ok(Self(Mutex::new(Contents { held, holds })))
    }

    pub(crate) fn get(&self) -> Contents {
        self.0.lock().clone()
    }

    pub(super) fn set(&self, contents: Contents) {
        *self.0.lock() = contents;
    }
}

/// The change set that `run` stored as `blob`.
pub(crate) async fn read_changes(
    store: &dyn Store,
    run: &str,
    blob: &str,
) -> Result<ChangeSet, StoreError> {
    let bytes = store.blob(run, blob).await?;
    in_place(|| ChangeSet::from_bytes(&bytes)).map_err(|cause| damaged(run, &cause))
}

fn damaged(run: &str, cause: &dyn std::fmt::Display) -> StoreError {
    let cause = format!("a staged diff cannot be read: {cause}");
    StoreError::Damaged { run: run.to_owned(), cause }
}
