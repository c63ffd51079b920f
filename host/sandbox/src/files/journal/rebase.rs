//! Fits a change set to files that others have changed since it was staged.

use std::collections::HashSet;

use paddock_policy::GuestPath;

use super::CommitError;
use super::plan::Plan;
use crate::files::change_set::{ChangeSet, Content, ContentCheck, Edit, Item};
use crate::files::merge::{MAX_BYTES, merge};
use crate::files::reader::{Node, Reader};
use crate::files::tree::Tree;

/// `changes`, applied to the files as they are now, and without the new folders that now exist.
/// What cannot be merged is left as it is, for the commit to refuse.
pub(super) fn rebase(tree: &Tree, changes: &ChangeSet) -> ChangeSet {
    let mut disk = Reader::new(tree);
    let mut edits = changes.edits().to_vec();
    edits.retain(|edit| match edit {
        Edit::Create(Item { path, mode: None, content: None }) => {
            !matches!(disk.stat(path), Ok(Some(Node::Folder)))
        }
        _ => true,
    });
    for edit in &mut edits {
        if let Edit::Rewrite { from, before, after, .. } = edit
            && let Some(now) =
                disk.read(from, MAX_BYTES + 1).ok().filter(|now| now != before.bytes())
            && let Some(merged) = merge(before.bytes(), &now, after.bytes())
        {
            (*before, *after) = (Content::from(now), Content::from(merged));
        }
    }
    ChangeSet::new(edits)
}

/// A change set, fitted to the files as they are now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rebased {
    /// The merged changes. Those that conflict are as they were.
    pub changes: ChangeSet,
    /// Where others' work is in the way. The changes [without](ChangeSet::without) these can land.
    pub conflicts: Vec<GuestPath>,
}

impl ChangeSet {
    /// Merges in what others have done to the files of `tree` since these changes were staged, for
    /// a person to look at. What is done already is left out, and an edit follows its file's move.
    pub fn rebased(&self, tree: &Tree) -> Rebased {
        let (mut disk, mut conflicts) = (Reader::new(tree), Vec::new());
        let vacated: HashSet<_> = self.edits().iter().filter_map(|edit| edit.ends().0).collect();
        let mut edits = rebase(tree, self).edits().to_vec();
        edits.retain_mut(|edit| {
            let is_refill = matches!(edit, Edit::Create(item) if vacated.contains(&item.path));
            let fit = if is_refill { Fit::Applies } else { fit(&mut disk, edit) };
            if fit == Fit::Conflicts {
                conflicts.push(edit.ends().0.unwrap_or(edit.path()).clone());
            }
            fit != Fit::Done
        });
        keep_filled_folders(&mut disk, &mut edits);
        let changes = Self::new(edits);

        // The commit's own checks find the rest, one at a time.
        let mut rest = changes.without(&conflicts);
        while let Err(CommitError::Conflict { path } | CommitError::Protected { path }) =
            Plan::new(&[(tree, &rest)])
            && !conflicts.contains(&path)
        {
            rest = rest.without(std::slice::from_ref(&path));
            conflicts.push(path);
        }
        conflicts.sort();
        Rebased { changes, conflicts }
    }
}

/// Takes out the deletion of each folder that someone has since put something into.
fn keep_filled_folders(disk: &mut Reader, edits: &mut Vec<Edit>) {
    let mut vacated: HashSet<_> = edits.iter().filter_map(|it| it.ends().0.cloned()).collect();
    let filled: HashSet<_> = edits.iter().filter_map(|it| it.ends().1.cloned()).collect();
    // Edits are in the order of their paths, so this takes the inner folders first.
    for edit in edits.iter().rev() {
        if let Edit::Delete(Item { path, content: None, .. }) = edit
            && !filled.contains(path)
            && disk
                .list(path)
                .is_ok_and(|all| all.iter().any(|it| !vacated.contains(it) || filled.contains(it)))
        {
            vacated.remove(path);
        }
    }
    edits.retain(|edit| edit.ends().0.is_none_or(|from| vacated.contains(from)));
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Applies,
    /// Someone has made the very same change.
    Done,
    Conflicts,
}

/// Compares one edit with the disk. A move takes on its file as that is now.
fn fit(disk: &mut Reader, edit: &mut Edit) -> Fit {
    let holds = |disk: &mut Reader, path: &GuestPath, content: &Content| {
        disk.read(path, content.size() + 1).is_ok_and(|now| now == content.bytes())
    };
    match edit {
        Edit::Create(Item { path, content: Some(new), .. }) if holds(disk, path, new) => Fit::Done,
        Edit::Delete(Item { path, .. }) if matches!(disk.stat(path), Ok(None)) => Fit::Done,
        Edit::Rewrite { from, before, .. } if holds(disk, from, before) => Fit::Applies,
        Edit::Rewrite { from, to, after, .. } if from == to && holds(disk, to, after) => Fit::Done,
        Edit::Rewrite { .. } => Fit::Conflicts,
        Edit::Move { from, size, proof, .. } => {
            let Ok(Some(Node::File(now))) = disk.stat(from) else { return Fit::Conflicts };
            *size = now.size;
            *proof = match proof {
                ContentCheck::Modified(_) => ContentCheck::Modified(now.modified),
                ContentCheck::Sha256(_) => match disk.digest(from, now.size) {
                    Ok(digest) => ContentCheck::Sha256(digest),
                    Err(_) => return Fit::Conflicts,
                },
            };
            Fit::Applies
        }
        Edit::Create(_) | Edit::Delete(_) => Fit::Applies,
    }
}
