//! What a call first read of the files that it may change: the bases for merging its edits.

use std::collections::HashMap;

use paddock_policy::GuestPath;

use crate::files::change_set::Content;
use crate::files::lower::LowerFile;
use crate::files::merge::MAX_BYTES;

/// The most files that a call keeps. Others' edits to any further one are a conflict.
const MAX_FILES: usize = 1_000;

#[derive(Default)]
pub(super) struct Bases {
    /// `None` for a file that could not be kept. A later reading must not take the place of the
    /// first, or an edit based on the first would revert what happened in between.
    files: HashMap<GuestPath, Option<Content>>,
    bytes: u64,
}

impl Bases {
    /// Keeps the content of `file`, if this is its first opening and there is room.
    pub(super) fn keep(&mut self, path: &GuestPath, file: &LowerFile, size: u64) {
        if self.files.len() == MAX_FILES || self.files.contains_key(path) {
            return;
        }
        let content = (size <= MAX_BYTES - self.bytes).then(|| {
            self.bytes += size;
            let mut bytes = vec![0; usize::try_from(size).ok()?];
            file.read_exact_at(&mut bytes, 0).ok().map(|()| Content::from(bytes))
        });
        self.files.insert(path.clone(), content.flatten());
    }

    pub(super) fn take(&mut self, path: &GuestPath) -> Option<Content> {
        self.files.remove(path)?
    }
}
