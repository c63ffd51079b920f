//! From the stage to the net effect of a call.

use std::collections::{BTreeMap, HashSet};
use std::io;

use paddock_policy::GuestPath;

use super::Files;
use super::bases::Bases;
use crate::files::change_set::{ChangeSet, Content, ContentCheck, Edit, Item};
use crate::files::inode::{Inode, Origin};
use crate::files::journal::CommitError;
use crate::files::journal::state_size;
use crate::files::lower::Lower;
use crate::files::stage::{FirstSeen, Staged};
use crate::files::tree::{Tree, Zone};
use crate::files::volume::{Kind, Meta};

/// The bytes of moved files that one call hashes. Past that, a file is known by size and time.
const MAX_HASHED: u64 = 256 << 20;

impl Files {
    /// Whether [`Self::finish`] may have to touch the disk.
    pub(crate) fn has_staged(&self) -> bool {
        !self.stage.is_empty()
    }

    /// Compares the stage with the disk, whose old content it reads. Fails with
    /// [`CommitError::Conflict`] if a path that the call changes is not as the call first saw it.
    /// An edit of a file that it has read is left for the commit to check, and perhaps to merge.
    pub(crate) fn finish(mut self) -> Result<ChangeSet, CommitError> {
        let mut staged = self.stage.into_paths();
        if let Some(path) = left_in_scratch(&self.tree, &staged) {
            return Err(CommitError::LeftInScratch { path: path.clone() });
        }
        staged.retain(|path, entry| {
            self.tree.zone(path) != Zone::Scratch && !is_untouched(path, entry)
        });
        let mut edits = take_rewrites(&mut staged, &mut self.bases);
        let mut freezer = Freezer {
            lower: self.lower,
            first_seen: self.first_seen,
            vacated: BTreeMap::new(),
            hash_budget: MAX_HASHED,
        };
        freezer.lower.forget_folders();
        for (path, entry) in &staged {
            if let Some(meta) = freezer.replaced_by(path, entry)? {
                freezer.vacated.insert(path.clone(), meta);
            }
        }
        // A file that lives on under any name claims its origin first. A new file then counts as
        // a change of whatever is still unclaimed at its path.
        let (carried, fresh): (Vec<_>, Vec<_>) = staged
            .into_iter()
            .partition(|(_, entry)| matches!(entry, Staged::File(inode) if inode.origin.is_some()));
        let modes: BTreeMap<_, _> = (freezer.vacated.iter())
            .filter(|(_, meta)| meta.kind == Kind::File)
            .filter_map(|(path, meta)| Some((path.clone(), freezer.lower.mode(path, meta)?)))
            .collect();
        for (path, entry) in carried.into_iter().chain(fresh) {
            let mode = modes.get(&path).copied();
            edits.extend(freezer.arrival(path, entry, mode)?);
        }
        while let Some((path, meta)) = freezer.vacated.pop_first() {
            let is_file = meta.kind == Kind::File;
            let content = is_file.then(|| freezer.old_content(&path, &meta)).transpose()?;
            let mode = freezer.lower.mode(&path, &meta);
            edits.push(Edit::Delete(Item { path, mode, content }));
        }
        let changes = ChangeSet::new(edits);
        state_size::check(&self.tree, &changes, self.state_mb).map(|()| changes)
    }
}

/// A file of the workspace that was moved to scratch space, with nothing put in its place.
fn left_in_scratch<'a>(
    tree: &Tree,
    staged: &'a BTreeMap<GuestPath, Staged>,
) -> Option<&'a GuestPath> {
    staged.iter().find_map(|(path, entry)| {
        let Staged::File(inode) = entry else { return None };
        let from = &inode.origin.as_ref()?.path;
        let left = (tree.zone(from), tree.zone(path)) == (Zone::Shared, Zone::Scratch);
        (left && matches!(staged.get(from), Some(Staged::Gone))).then_some(from)
    })
}

/// Takes out the files that were edited where they lie, and whose base is known.
fn take_rewrites(staged: &mut BTreeMap<GuestPath, Staged>, bases: &mut Bases) -> Vec<Edit> {
    let mut moved = HashSet::new();
    for (path, entry) in &*staged {
        if let Staged::File(inode) = entry
            && let Some(origin) = inode.origin.as_ref().filter(|origin| origin.path != *path)
        {
            moved.extend([origin.path.clone(), path.clone()]);
        }
    }
    let mut edits = Vec::new();
    staged.retain(|path, entry| {
        let Staged::File(inode) = entry else { return true };
        let Some(before) = bases.take(path).filter(|_| !moved.contains(path)) else { return true };
        let after = Content::from(inode.take_written());
        if before != after {
            edits.push(Edit::Rewrite { from: path.clone(), to: path.clone(), before, after });
        }
        false
    });
    edits
}

fn is_untouched(path: &GuestPath, entry: &Staged) -> bool {
    matches!(entry, Staged::File(inode) if inode.unwritten().is_some_and(|o| o.path == *path))
}

struct Freezer {
    lower: Lower,
    first_seen: FirstSeen,
    /// What lies on disk at staged paths and is not yet accounted for. The rest is deleted.
    vacated: BTreeMap<GuestPath, Meta>,
    hash_budget: u64,
}

impl Freezer {
    /// The edit that puts `entry` at `path`, if any. `old_mode` is that of the file that was there.
    fn arrival(
        &mut self,
        path: GuestPath,
        entry: Staged,
        old_mode: Option<u32>,
    ) -> Result<Option<Edit>, CommitError> {
        match entry {
            Staged::Gone => Ok(None),
            Staged::Folder { mode } => Ok(match self.claim(&path, Kind::Folder) {
                Some(_) => None,
                None => Some(Edit::Create(Item { path, mode, content: None })),
            }),
            Staged::File(inode) => self.file_arrival(path, &inode, old_mode),
        }
    }

    fn file_arrival(
        &mut self,
        to: GuestPath,
        inode: &Inode,
        old_mode: Option<u32>,
    ) -> Result<Option<Edit>, CommitError> {
        let from = inode.origin.as_ref().map_or(&to, |Origin { path, .. }| path).clone();
        let Some(meta) = self.claim(&from, Kind::File) else {
            if inode.origin.is_some() {
                return Err(CommitError::Conflict { path: from });
            }
            let content = Some(inode.take_written().into());
            return Ok(Some(Edit::Create(Item { path: to, mode: old_mode, content })));
        };
        if inode.unwritten().is_none() {
            let (before, after) = (self.old_content(&from, &meta)?, inode.take_written().into());
            if before != after {
                return Ok(Some(Edit::Rewrite { from, to, before, after }));
            }
        }
        if from == to {
            return Ok(None);
        }
        let proof = self.proof(&from, &meta)?;
        Ok(Some(Edit::Move { from, to, size: meta.size, proof }))
    }

    fn claim(&mut self, path: &GuestPath, kind: Kind) -> Option<Meta> {
        self.vacated.get(path).filter(|meta| meta.kind == kind)?;
        self.vacated.remove(path)
    }

    fn old_content(&mut self, path: &GuestPath, meta: &Meta) -> Result<Content, CommitError> {
        // If it has grown, one byte more shows that.
        self.read(path, |lower| lower.read(path, meta.size.saturating_add(1))).map(Content::from)
    }

    fn proof(&mut self, path: &GuestPath, meta: &Meta) -> Result<ContentCheck, CommitError> {
        let Some(left) = self.hash_budget.checked_sub(meta.size) else {
            return Ok(ContentCheck::Modified(meta.modified));
        };
        self.hash_budget = left;
        self.read(path, |lower| lower.digest(path, meta.size)).map(ContentCheck::Sha256)
    }

    /// Reads from disk, and then makes sure that nobody wrote meanwhile.
    fn read<T>(
        &mut self,
        path: &GuestPath,
        read: impl FnOnce(&mut Lower) -> io::Result<T>,
    ) -> Result<T, CommitError> {
        let result = read(&mut self.lower);
        self.base(path)?;
        result.map_err(CommitError::at(path.as_str()))
    }

    /// What `entry` takes the place of. Someone else may have created the same folder meanwhile.
    fn replaced_by(
        &mut self,
        path: &GuestPath,
        entry: &Staged,
    ) -> Result<Option<Meta>, CommitError> {
        if let Staged::Folder { mode: None } = entry
            && self.first_seen.agree(path, None)
        {
            return Ok(self
                .lower
                .stat(path)
                .ok()
                .flatten()
                .filter(|meta| meta.kind == Kind::Folder));
        }
        self.base(path)
    }

    /// What lies on disk at `path`, which must be what the call first saw there.
    fn base(&mut self, path: &GuestPath) -> Result<Option<Meta>, CommitError> {
        let meta = self.lower.stat(path).map_err(CommitError::at(path.as_str()))?;
        if !self.first_seen.agree(path, meta.as_ref()) {
            return Err(CommitError::Conflict { path: path.clone() });
        }
        Ok(meta)
    }
}
