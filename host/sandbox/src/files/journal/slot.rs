//! The few system calls that a commit makes, each on one name in an open folder.

use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, fchown};
use std::sync::Arc;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::record::FileIdentity;
use crate::files::volume::{Kind, Meta};

/// A name in an open folder.
pub(super) struct Slot {
    pub(super) folder: Arc<Dir>,
    pub(super) name: String,
}

impl Slot {
    pub(super) fn mark(&self) -> io::Result<Option<FileIdentity>> {
        match self.folder.symlink_metadata(&self.name) {
            Ok(meta) => Ok(Some(Meta::from(meta).into())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether this is still the entry that `mark` describes, and empty if it is a folder.
    pub(super) fn holds(&self, mark: FileIdentity) -> io::Result<bool> {
        Ok(self.mark()? == Some(mark)
            && (mark.kind != Kind::Folder || self.folder.read_dir(&self.name)?.next().is_none()))
    }

    /// Fails with `AlreadyExists` unless this [holds](Self::holds) `mark`.
    pub(super) fn require(&self, mark: FileIdentity) -> io::Result<()> {
        if self.holds(mark)? { Ok(()) } else { Err(Errno::EXIST.into()) }
    }

    /// Until it has its final mode, a file that may be private is readable by no one else.
    pub(super) fn create_file(
        &self,
        mut content: impl Read,
        mode: Option<u32>,
        owner: Option<(u32, u32)>,
    ) -> io::Result<File> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true).mode(if mode.is_some() { 0o600 } else { 0o666 });
        let mut file = self.folder.open_with(&self.name, &options)?.into_std();
        io::copy(&mut content, &mut file)?;
        if let Some((user, group)) = owner {
            // Only root may give a file away, and only a member may hand it to a group.
            let _ = fchown(&file, Some(user), Some(group))
                .or_else(|_| fchown(&file, None, Some(group)));
        }
        if let Some(mode) = mode {
            file.set_permissions(Permissions::from_mode(mode & 0o777))?;
        }
        Ok(file)
    }

    pub(super) fn create_folder(&self, mode: Option<u32>) -> io::Result<()> {
        self.folder.create_dir(&self.name)?;
        let Some(mode) = mode else { return Ok(()) };
        open_folder(&self.folder, &self.name)?.set_permissions(Permissions::from_mode(mode))
    }

    /// Fails with `AlreadyExists` rather than replace anything.
    pub(super) fn move_to(&self, goal: &Self) -> io::Result<()> {
        if self.rename_with(goal, RenameFlags::NOREPLACE)? {
            return Ok(());
        }
        if goal.mark()?.is_some() { Err(Errno::EXIST.into()) } else { self.replace(goal) }
    }

    pub(super) fn replace(&self, goal: &Self) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.folder, &self.name, &goal.folder, &goal.name)?)
    }

    /// Trades places in one step. Returns `false` where the filesystem cannot.
    pub(super) fn exchange(&self, other: &Self) -> io::Result<bool> {
        self.rename_with(other, RenameFlags::EXCHANGE)
    }

    fn rename_with(&self, goal: &Self, flags: RenameFlags) -> io::Result<bool> {
        match rustix::fs::renameat_with(&self.folder, &self.name, &goal.folder, &goal.name, flags) {
            Ok(()) => Ok(true),
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
            Err(error) => Err(error.into()),
        }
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

/// A real descriptor for a folder. cap-std's own may serve only as a path.
pub(super) fn open_folder(parent: &Dir, name: &str) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(parent, name, flags, Mode::empty())?.into())
}
