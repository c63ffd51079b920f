//! The net effect of two change sets, one after the other.

use std::collections::{BTreeMap, HashSet};

use paddock_policy::GuestPath;
use sha2::{Digest, Sha256};

use super::change_set::{ChangeSet, Content, ContentCheck, Edit, Item};

/// The later of two change sets does not start from what the earlier one left.
#[derive(Debug, thiserror::Error)]
#[error("{path} was changed by someone else in between")]
#[non_exhaustive]
pub struct ComposeError {
    /// Where they disagree.
    pub path: GuestPath,
}

impl ChangeSet {
    /// The net effect of this change set followed by `later`.
    ///
    /// A move keeps no content, so what `later` found in a moved file is taken as given. A file that
    /// is deleted and created again counts as changed.
    pub fn then(&self, later: &Self) -> Result<Self, ComposeError> {
        let vacated: HashSet<_> = self.edits().iter().filter_map(|edit| edit.ends().0).collect();
        let mut net = Net::default();
        self.edits().iter().cloned().try_for_each(|edit| net.insert(edit))?;

        let mut joined = Vec::new();
        for edit in later.edits() {
            let Some(from) = edit.ends().0 else {
                joined.push(edit.clone());
                continue;
            };
            let disagree = || ComposeError { path: from.clone() };
            match net.arrivals.remove(from) {
                Some(earlier) if !follows(&earlier, edit) => return Err(disagree()),
                Some(earlier) => joined.extend(join(earlier, edit.clone())),
                None if vacated.contains(from) => return Err(disagree()),
                None => joined.push(edit.clone()),
            }
        }
        joined.into_iter().try_for_each(|edit| net.insert(edit))?;
        Ok(net.into_change_set())
    }
}

#[derive(Default)]
struct Net {
    /// By the path that each fills.
    arrivals: BTreeMap<GuestPath, Edit>,
    deletions: BTreeMap<GuestPath, Item>,
}

impl Net {
    fn insert(&mut self, edit: Edit) -> Result<(), ComposeError> {
        let path = edit.path().clone();
        let is_taken = match edit {
            Edit::Delete(item) => self.deletions.insert(path.clone(), item).is_some(),
            edit => self.arrivals.insert(path.clone(), edit).is_some(),
        };
        if is_taken { Err(ComposeError { path }) } else { Ok(()) }
    }

    fn into_change_set(self) -> ChangeSet {
        let Self { arrivals, mut deletions } = self;
        let mut edits: Vec<_> = (arrivals.into_values())
            .filter_map(|edit| replace(edit, &mut deletions))
            .filter_map(simplify)
            .collect();
        edits.extend(deletions.into_values().map(Edit::Delete));
        ChangeSet::new(edits)
    }
}

/// Whether `later` expects what `earlier` has put at its path.
fn follows(earlier: &Edit, later: &Edit) -> bool {
    let left = match earlier {
        Edit::Create(item) => item.content.as_ref(),
        Edit::Rewrite { after, .. } => Some(after),
        Edit::Move { .. } => return !matches!(later, Edit::Delete(Item { content: None, .. })),
        Edit::Delete(_) => return false,
    };
    match later {
        Edit::Delete(item) => left == item.content.as_ref(),
        Edit::Rewrite { before, .. } => left == Some(before),
        Edit::Move { size, proof: ContentCheck::Modified(_), .. } => {
            left.is_some_and(|content| content.size() == *size)
        }
        Edit::Move { proof, .. } => left.is_some_and(|content| check_of(content) == *proof),
        Edit::Create(_) => false,
    }
}

/// The one edit that does what both do, given that `later` [`follows`] `earlier`.
fn join(earlier: Edit, later: Edit) -> Option<Edit> {
    use Edit::{Create, Delete, Move, Rewrite};
    Some(match (earlier, later) {
        (Create(item), Rewrite { to, after, .. }) => {
            Create(Item { path: to, content: Some(after), ..item })
        }
        (Create(item), Move { to, .. }) => Create(Item { path: to, ..item }),
        (Rewrite { from, before, .. }, Delete(item)) => {
            Delete(Item { path: from, content: Some(before), ..item })
        }
        (Move { from, .. }, Delete(item)) => Delete(Item { path: from, ..item }),
        (Rewrite { from, before, .. }, Rewrite { to, after, .. })
        | (Rewrite { from, before, after, .. }, Move { to, .. })
        | (Move { from, .. }, Rewrite { to, before, after, .. }) => {
            Rewrite { from, to, before, after }
        }
        (Move { from, .. }, Move { to, size, proof, .. }) => Move { from, to, size, proof },
        (Create(_), Delete(_)) | (Delete(_), _) | (_, Create(_)) => return None,
    })
}

/// Takes a creation together with the deletion of the same kind of entry at its path.
fn replace(edit: Edit, deletions: &mut BTreeMap<GuestPath, Item>) -> Option<Edit> {
    let Edit::Create(new) = &edit else { return Some(edit) };
    let is_alike = |old: &Item| old.content.is_some() == new.content.is_some();
    if !deletions.get(&new.path).is_some_and(is_alike) {
        return Some(edit);
    }
    let (before, after) = deletions.remove(&new.path)?.content.zip(new.content.clone())?;
    Some(Edit::Rewrite { from: new.path.clone(), to: new.path.clone(), before, after })
}

fn simplify(edit: Edit) -> Option<Edit> {
    match edit {
        Edit::Rewrite { from, to, before, after } if before == after => (from != to)
            .then(|| Edit::Move { from, to, size: after.size(), proof: check_of(&after) }),
        Edit::Move { from, to, .. } if from == to => None,
        edit => Some(edit),
    }
}

fn check_of(content: &Content) -> ContentCheck {
    ContentCheck::Sha256(hex::encode(Sha256::digest(content.bytes())))
}
