//! What runs have changed, as a patch.

use anyhow::Result;
use paddock_sandbox::files::ChangeSet;
use tokio::task::spawn_blocking;

use super::Runs;
use crate::diff::git_patch;

impl Runs {
    /// The changes of the trees of `ids`, which are oldest first, as a patch that `git apply` takes.
    pub async fn patch(&self, ids: &[&str]) -> Result<String> {
        let mut sets = Vec::new();
        for id in ids {
            let changes = self.changes(&self.load_root(id).await?).await?;
            let all = changes.landed.iter().map(|it| &it.changes).chain([&changes.held]);
            sets.extend(all.map(ChangeSet::without_state));
        }
        Ok(spawn_blocking(move || net(sets).iter().map(git_patch).collect()).await?)
    }
}

/// The sum of `sets`. Where someone else has changed a file in between, a new sum begins.
pub(super) fn net(sets: Vec<ChangeSet>) -> Vec<ChangeSet> {
    let mut sums = vec![ChangeSet::default()];
    for set in sets {
        match sums.last_mut().and_then(|sum| Some((sum.then(&set).ok()?, sum))) {
            Some((both, sum)) => *sum = both,
            None => sums.push(set),
        }
    }
    sums
}
