//! Fits a change set to files that others have changed since it was staged.

use crate::files::change_set::{ChangeSet, Content, Edit, Item};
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
