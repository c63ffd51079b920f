//! The limit on a plugin's `/.state`, which outlasts its calls.

use std::path::Path;
use std::{fs, io};

use super::CommitError;
use crate::files::change_set::{ChangeSet, Content, Edit};
use crate::files::tree::{Tree, Zone};

/// What a file or folder counts as at least, so that empty ones cannot fill a disk either.
const BLOCK: u64 = 4096;

/// Refuses `changes` if they take `/.state` past `limit_mb`. What does not add to it always
/// passes, so that a plugin that is over its limit can tidy up.
pub(in crate::files) fn check(
    tree: &Tree,
    changes: &ChangeSet,
    limit_mb: u32,
) -> Result<(), CommitError> {
    let Some(area) = tree.areas().iter().find(|area| tree.zone(&area.at) == Zone::State) else {
        return Ok(());
    };
    let (mut removed, mut added) = (0, 0);
    for edit in changes.edits() {
        let ((from, to), (before, after)) = (edit.ends(), edit.contents());
        let size = |content: Option<&Content>| match edit {
            Edit::Move { size, .. } => blocks(*size),
            _ => blocks(content.map_or(0, Content::size)),
        };
        let in_state = |path: &_| tree.zone(path) == Zone::State;
        removed += if from.is_some_and(in_state) { size(before) } else { 0 };
        added += if to.is_some_and(in_state) { size(after) } else { 0 };
    }
    if added <= removed {
        return Ok(());
    }
    let used = size_on_disk(&area.host).map_err(CommitError::at(area.at.as_str()))?;
    match used + (added - removed) <= u64::from(limit_mb) << 20 {
        true => Ok(()),
        false => Err(CommitError::StateFull { limit_mb }),
    }
}

fn blocks(bytes: u64) -> u64 {
    bytes.max(1).next_multiple_of(BLOCK)
}

fn size_on_disk(root: &Path) -> io::Result<u64> {
    let (mut size, mut folders) = (0, vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        let entries = match fs::read_dir(folder) {
            // The first commit creates the root, and another call may just have removed a folder.
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            entries => entries?,
        };
        for entry in entries {
            let entry = entry?;
            let Ok(metadata) = entry.metadata() else { continue };
            size += if metadata.is_dir() { BLOCK } else { blocks(metadata.len()) };
            folders.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    Ok(size)
}
