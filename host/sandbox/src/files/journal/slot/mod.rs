//! The few system calls that a commit makes, each on one name in an open folder.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::io;
use std::sync::Arc;

use cap_std::fs::Dir;

#[cfg(unix)]
pub(super) use self::unix::open_folder;
#[cfg(windows)]
pub(super) use self::windows::open_folder;
use super::record::FileIdentity;
use crate::files::volume::Kind;

/// A name in an open folder.
pub(super) struct Slot {
    pub(super) folder: Arc<Dir>,
    pub(super) name: String,
}

impl Slot {
    /// Whether this is still the entry that `mark` describes, and empty if it is a folder.
    pub(super) fn holds(&self, mark: FileIdentity) -> io::Result<bool> {
        Ok(self.mark()? == Some(mark)
            && (mark.kind != Kind::Folder || self.folder.read_dir(&self.name)?.next().is_none()))
    }

    /// Removes a file or an empty folder, if there is one.
    pub(super) fn remove(&self) -> io::Result<()> {
        match self.mark()?.map(|mark| mark.kind) {
            None => Ok(()),
            Some(Kind::Folder) => self.folder.remove_dir(&self.name),
            Some(_) => self.folder.remove_file(&self.name),
        }
    }
}
