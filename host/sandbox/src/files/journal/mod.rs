//! Lands change sets whole or not at all, whatever kills the process.
//!
//! A commit checks every base ([`plan`]) and notes what it is about to do ([`record`]). It then
//! builds each new entry under a spare name on the device where it will lie, and renames it into
//! place, keeping the old entry under a spare name too ([`swap`]). Its receipt is the point of no
//! return: without one, recovery renames everything back. Either way the spares are swept up.

mod plan;
mod rebase;
mod record;
mod slot;
pub(super) mod state_size;
mod swap;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use paddock_policy::GuestPath;
use sha2::{Digest, Sha256};

use self::plan::Plan;
pub use self::rebase::Rebased;
use self::rebase::rebase;
use self::record::Record;
use self::swap::Disks;
use super::{ChangeSet, Tree};

/// Why changes did not land. None of them has, unless the variant says otherwise.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CommitError {
    /// Someone else got there first, and their work stays.
    #[error("{path} has changed in the meantime, so nothing was written")]
    Conflict {
        /// What was edited, created or removed.
        path: GuestPath,
    },
    /// The path is protected, or no longer part of the tree.
    #[error("{path} is protected or outside the workspace, so nothing was written")]
    Protected {
        /// The path.
        path: GuestPath,
    },
    /// The call moved a file of the workspace to scratch space, where it would be lost.
    #[error(
        "{path} was moved to /tmp, which is scratch space and ends with the call, so nothing was \
         written; for the workspace's own folder, write tmp/ without the leading slash"
    )]
    LeftInScratch {
        /// Where the file was.
        path: GuestPath,
    },
    /// The call would make its plugin's `/.state` larger than it may be.
    #[error(
        "/.state would pass its limit of {limit_mb} MiB, so nothing was written; delete files \
         there, or raise the plugin's `limits.state_mb`"
    )]
    StateFull {
        /// The limit.
        limit_mb: u32,
    },
    /// The system refused, as when the disk is full.
    #[error("nothing was written, because of {}: {cause}", path.display())]
    Io {
        /// What could not be read or written.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// An interrupted commit can be neither finished nor taken back. Each use of the journal tries
    /// again.
    #[error(
        "cannot clean up after an interrupted write: {cause}; fix that, or delete {} to leave \
         the files as they are",
        record.display()
    )]
    Stuck {
        /// The journal's note of that commit.
        record: PathBuf,
        /// What is in the way.
        cause: io::Error,
    },
}

impl CommitError {
    pub(super) fn at(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.as_ref().to_owned(), cause }
    }
}

/// Called between any two changes to the disk, so that tests can stop a commit there.
type Checkpoint<'a> = &'a mut dyn FnMut() -> io::Result<()>;

/// The only writer of a workspace. Its methods block, and take turns with other processes.
#[derive(Clone, Debug)]
pub struct Journal {
    folder: PathBuf,
}

impl Journal {
    /// Finishes or takes back whatever a killed process left. With nothing left, this is one `stat`.
    ///
    /// An edit made since the crash stays. If it lies where an old file must return, that file
    /// returns as `NAME.recovered-…`.
    pub fn open(folder: PathBuf) -> Result<Self, CommitError> {
        let journal = Self { folder };
        if journal.record_path().exists() {
            let _lock = journal.lock()?;
            journal.recover(&mut || Ok(()))?;
        }
        Ok(journal)
    }

    /// Lands all `steps` in order, or none. Leaves a receipt, so that committing the same `id` again
    /// succeeds and does nothing.
    pub fn commit(&self, id: &str, steps: &[(&Tree, &ChangeSet)]) -> Result<(), CommitError> {
        self.commit_with(id, steps, &mut || Ok(()))
    }

    /// Fails as [`Self::commit`] would fail now, and lands nothing.
    pub fn check(&self, id: &str, steps: &[(&Tree, &ChangeSet)]) -> Result<(), CommitError> {
        let _lock = self.lock()?;
        if self.receipt_path(&receipt_name(id)).exists() {
            return Ok(());
        }
        Plan::new(steps).map(drop)
    }

    /// Lands `changes` like [`Self::commit`]. If others have edited the same files meanwhile, but
    /// not the same lines, it lands the merged changes instead, provided that they are `allowed`.
    ///
    /// Returns the merged changes, if any, also when the same `id` is committed again.
    pub fn commit_merging(
        &self,
        id: &str,
        tree: &Tree,
        changes: &ChangeSet,
        allowed: impl FnOnce(&ChangeSet) -> bool,
    ) -> Result<Option<ChangeSet>, CommitError> {
        let (receipt, checkpoint) = (receipt_name(id), &mut || Ok(()));
        let kept = self.merged_path(&receipt);
        let _lock = self.lock()?;
        self.recover(checkpoint)?;
        if self.receipt_path(&receipt).exists() {
            return read_merged(&kept).map_err(CommitError::at(&kept));
        }
        unless_missing(fs::remove_file(&kept)).map_err(CommitError::at(&kept))?;
        tree.state_mb.map_or(Ok(()), |limit| state_size::check(tree, changes, limit))?;
        let (plan, merged) = match Plan::new(&[(tree, changes)]) {
            Err(conflict @ CommitError::Conflict { .. }) => {
                let merged = rebase(tree, changes);
                let plan = Plan::new(&[(tree, &merged)])?;
                if !allowed(&merged) {
                    return Err(conflict);
                }
                write_merged(&kept, &merged).map_err(CommitError::at(&kept))?;
                (plan, Some(merged))
            }
            plan => (plan?, None),
        };
        self.land_and_sweep(plan, receipt, checkpoint).map(|()| merged)
    }

    /// Drops the receipt for `id`, once the caller has its own record of the commit.
    pub fn forget(&self, id: &str) -> io::Result<()> {
        let name = receipt_name(id);
        let (receipt, merged) = (self.receipt_path(&name), self.merged_path(&name));
        if !receipt.exists() {
            return unless_missing(fs::remove_file(merged));
        }
        // Without its receipt, a commit that was killed while sweeping up would be taken back.
        let _lock = self.lock().map_err(io::Error::other)?;
        self.recover(&mut || Ok(())).map_err(io::Error::other)?;
        [receipt, merged].into_iter().try_for_each(|file| unless_missing(fs::remove_file(file)))
    }

    fn commit_with(
        &self,
        id: &str,
        steps: &[(&Tree, &ChangeSet)],
        checkpoint: Checkpoint<'_>,
    ) -> Result<(), CommitError> {
        if steps.iter().all(|(_, changes)| changes.is_empty()) {
            return Ok(());
        }
        let _lock = self.lock()?;
        self.recover(checkpoint)?;
        let receipt = receipt_name(id);
        if self.receipt_path(&receipt).exists() {
            return Ok(());
        }
        self.land_and_sweep(Plan::new(steps)?, receipt, checkpoint)
    }

    fn land_and_sweep(
        &self,
        plan: Plan,
        receipt: String,
        checkpoint: Checkpoint<'_>,
    ) -> Result<(), CommitError> {
        let landed = self.land(plan, receipt, checkpoint);
        match (landed, self.recover(checkpoint)) {
            (Ok(()), Err(error)) => {
                tracing::warn!(%error, "a commit landed, and its spare files remain for now");
                Ok(())
            }
            (landed, recovered) => recovered.and(landed),
        }
    }

    fn land(
        &self,
        plan: Plan,
        receipt: String,
        checkpoint: Checkpoint<'_>,
    ) -> Result<(), CommitError> {
        let (path, receipt_path) = (self.record_path(), self.receipt_path(&receipt));
        let record = Record::new(receipt, plan.roots, plan.swaps);
        let mut file = record.write(&path).map_err(CommitError::at(&path))?;
        let mut disks = Disks::new(&record, checkpoint);
        let built = disks.build(&plan.sources)?;
        record::append(&mut file, &built).map_err(CommitError::at(&path))?;
        disks.swap_in(&built)?;
        disks.checkpoint().map_err(CommitError::at(&receipt_path))?;
        // A receipt that may not outlast a power cut must not count.
        create_durably(&receipt_path).map(drop).map_err(|cause| {
            let _ = fs::remove_file(&receipt_path);
            CommitError::at(&receipt_path)(cause)
        })
    }

    /// Brings the commit on record, if any, to all or none.
    fn recover(&self, checkpoint: Checkpoint<'_>) -> Result<(), CommitError> {
        let path = self.record_path();
        let mut settle = || {
            if let Some((record, built)) = Record::read(&path)? {
                let landed = self.receipt_path(&record.receipt).try_exists()?;
                let mut disks = Disks::new(&record, checkpoint);
                if let Some(built) = built.filter(|_| !landed) {
                    disks.swap_back(&built)?;
                }
                disks.sweep()?;
            }
            unless_missing(fs::remove_file(&path))
        };
        settle().map_err(|cause| CommitError::Stuck { record: path.clone(), cause })
    }

    /// The system releases it when the file is closed, or its holder dies.
    fn lock(&self) -> Result<File, CommitError> {
        let lock = || {
            fs::create_dir_all(self.receipt_path(""))?;
            let file = File::create(self.folder.join("lock"))?;
            file.lock()?;
            Ok(file)
        };
        lock().map_err(CommitError::at(&self.folder))
    }

    fn record_path(&self) -> PathBuf {
        self.folder.join("pending")
    }

    fn receipt_path(&self, name: &str) -> PathBuf {
        self.folder.join("receipts").join(name)
    }

    /// Where the merged changes are kept beside a receipt, since undo needs what really landed.
    fn merged_path(&self, receipt: &str) -> PathBuf {
        self.receipt_path(receipt).with_extension("merged")
    }
}

fn write_merged(path: &Path, merged: &ChangeSet) -> io::Result<()> {
    let mut file = create_durably(path)?;
    file.write_all(&merged.to_bytes())?;
    file.sync_all()
}

fn read_merged(path: &Path) -> io::Result<Option<ChangeSet>> {
    let read = || ChangeSet::from_bytes(&fs::read(path)?).map_err(io::Error::other);
    path.try_exists()?.then(read).transpose()
}

fn receipt_name(id: &str) -> String {
    hex::encode(Sha256::digest(id))
}

/// Creates an empty file whose name outlasts a power cut.
fn create_durably(path: &Path) -> io::Result<File> {
    let file = File::create_new(path)?;
    File::open(path.parent().unwrap_or(path))?.sync_all()?;
    Ok(file)
}

fn unless_missing(removal: io::Result<()>) -> io::Result<()> {
    removal
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
