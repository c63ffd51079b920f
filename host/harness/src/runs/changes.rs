//! What a tree of runs has changed, and what it holds for review.

use anyhow::Result;
use paddock_agent::run::{CallId, Run};
use paddock_sandbox::files::{ChangeSet, Tree};

use super::Runs;
use crate::gate::{Stage, read_changes};

/// The changes of a tree of runs.
pub struct RunChanges {
    /// Oldest first, without those that were undone.
    pub landed: Vec<Landed>,
    /// What waits for review, fitted to the files as they are now.
    pub held: ChangeSet,
}

/// One commit.
pub struct Landed {
    pub changes: ChangeSet,
    /// The tree that it wrote to.
    pub(crate) tree: Tree,
    pub(crate) run_id: String,
    /// The name under which the changes are stored.
    pub(crate) blob: String,
    /// `None` for what a review landed.
    pub(crate) call: Option<CallId>,
}

impl Runs {
    /// The changes of `root` and its children.
    pub async fn changes(&self, root: &Run) -> Result<RunChanges> {
        let (stage, tree) = (Stage::load(&self.store, root).await?, self.workspace.tree()?);
        let held = crate::blocking::in_place(|| stage.get().held.changes().rebased(&tree).changes);
        Ok(RunChanges { landed: self.landed(root).await?, held })
    }

    /// The commits of `root` and its children, oldest first, without those that were undone.
    pub(crate) async fn landed(&self, root: &Run) -> Result<Vec<Landed>> {
        let (tree, mut commits) = (self.workspace.tree()?, Vec::new());
        let mut calls = root.tree_calls();
        // A nested call lands before its caller, and before later calls that have lower numbers.
        if root.calls.iter().any(|call| call.descendants > 0) {
            calls.sort_by_key(|(_, call)| call.ended);
        }
        for (run, call) in calls.into_iter().filter(|(_, call)| !call.undone) {
            if let Some((staged, beginning)) = call.landed().zip(call.beginning.as_ref()) {
                let tree = tree.with_state(self.workspace.state_folder(&beginning.plugin));
                commits.push((run, Some(call.id), &staged.blob, tree));
            }
        }
        // The calls of a run that holds its changes land only in `/.state`, where no review does.
        commits.extend(root.stage.landed.iter().map(|blob| (root, None, blob, tree.clone())));

        let mut landed = Vec::new();
        for (run, call, blob, tree) in commits {
            let changes = read_changes(&self.store, &run.id, blob).await?;
            landed.push(Landed { changes, tree, run_id: run.id.clone(), blob: blob.clone(), call });
        }
        Ok(landed)
    }
}
