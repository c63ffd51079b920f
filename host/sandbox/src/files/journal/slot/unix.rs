//! A slot's system calls on Linux and macOS.

use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{PermissionsExt, fchown};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::{Mode, OFlags, RenameFlags};
use rustix::io::Errno;

use super::Slot;
use crate::files::journal::record::FileIdentity;
use crate::files::volume::Meta;

impl Slot {
    pub(in crate::files::journal) fn mark(&self) -> io::Result<Option<FileIdentity>> {
        match self.folder.symlink_metadata(&self.name) {
            Ok(meta) => Ok(Some(Meta::from(meta).into())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Fails with `AlreadyExists` unless this [holds](Self::holds) `mark`.
    pub(in crate::files::journal) fn require(&self, mark: FileIdentity) -> io::Result<()> {
        if self.holds(mark)? { Ok(()) } else { Err(Errno::EXIST.into()) }
    }

    /// Until it has its final mode, a file that may be private is readable by no one else.
    pub(in crate::files::journal) fn create_file(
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

    pub(in crate::files::journal) fn create_folder(&self, mode: Option<u32>) -> io::Result<()> {
        self.folder.create_dir(&self.name)?;
        let Some(mode) = mode else { return Ok(()) };
        open_folder(&self.folder, &self.name)?.set_permissions(Permissions::from_mode(mode))
    }

    /// Fails with `AlreadyExists` rather than replace anything.
    pub(in crate::files::journal) fn move_to(&self, goal: &Self) -> io::Result<()> {
        if self.rename_with(goal, RenameFlags::NOREPLACE)? {
            return Ok(());
        }
        if goal.mark()?.is_some() { Err(Errno::EXIST.into()) } else { self.replace(goal) }
    }

    pub(in crate::files::journal) fn replace(&self, goal: &Self) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.folder, &self.name, &goal.folder, &goal.name)?)
    }

    /// Trades places in one step. Returns `false` where the filesystem cannot.
    pub(in crate::files::journal) fn exchange(&self, other: &Self) -> io::Result<bool> {
        self.rename_with(other, RenameFlags::EXCHANGE)
    }

    fn rename_with(&self, goal: &Self, flags: RenameFlags) -> io::Result<bool> {
        match rustix::fs::renameat_with(&self.folder, &self.name, &goal.folder, &goal.name, flags) {
            Ok(()) => Ok(true),
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

/// A real descriptor for a folder. cap-std's own may serve only as a path.
pub(in crate::files::journal) fn open_folder(parent: &Dir, name: &str) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(parent, name, flags, Mode::empty())?.into())
}
