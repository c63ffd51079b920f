//! The system calls by which a volume reaches the disk.

use std::fs::File;
use std::io;
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions};
use rustix::fs::{Access, AtFlags};
use rustix::io::Errno;

use super::{Kind, Meta, Volume, split};

/// The most folder handles kept for reuse.
const MAX_CACHED: usize = 32;

impl From<Metadata> for Meta {
    fn from(meta: Metadata) -> Self {
        Self {
            kind: meta.file_type().into(),
            device: meta.dev(),
            inode: meta.ino(),
            links: meta.nlink(),
            mode: meta.mode() & 0o7777,
            owner: (meta.uid(), meta.gid()),
            size: meta.len(),
            modified: (meta.mtime(), meta.mtime_nsec()),
            changed: (meta.ctime(), meta.ctime_nsec()),
        }
    }
}

impl Volume {
    pub(in crate::files) fn folder(&mut self, path: &str) -> io::Result<Arc<Dir>> {
        if let Some(folder) = self.folders.get(path) {
            return Ok(Arc::clone(folder));
        }
        let folder = Arc::new(if path.is_empty() {
            Dir::open_ambient_dir(&self.root, ambient_authority())?
        } else {
            let (parent, name) = split(path);
            self.folder(parent)?.open_dir_nofollow(name)?
        });
        if self.folders.len() == MAX_CACHED {
            self.forget_folders();
        }
        self.folders.insert(path.to_owned(), Arc::clone(&folder));
        Ok(folder)
    }

    /// Nothing lies below a link or a file.
    pub(in crate::files) fn stat(&mut self, path: &str) -> io::Result<Option<Meta>> {
        let (parent, name) = split(path);
        let meta = self.folder(parent).and_then(|folder| match name {
            "" => folder.dir_metadata(),
            name => folder.symlink_metadata(name),
        });
        match meta {
            Ok(meta) => Ok(Some(meta.into())),
            Err(error) => match Errno::from_io_error(&error) {
                Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Ok(None),
                _ => Err(error),
            },
        }
    }

    /// Opens a regular file. What it returns describes the open file, whatever a race put there.
    pub(in crate::files) fn open(&mut self, path: &str) -> io::Result<(File, Meta)> {
        let (parent, name) = split(path);
        let mut options = OpenOptions::new();
        options.read(true).follow(FollowSymlinks::No).nonblock(true);
        let file = self.folder(parent)?.open_with(name, &options)?;
        let meta = Meta::from(file.metadata()?);
        if meta.kind != Kind::File {
            return Err(Errno::NOTSUP.into());
        }
        Ok((file.into_std(), meta))
    }

    /// Fails unless the system would let this user write the file in place.
    pub(in crate::files) fn check_writable(&mut self, path: &str) -> io::Result<()> {
        let (parent, name) = split(path);
        Ok(rustix::fs::accessat(self.folder(parent)?, name, Access::WRITE_OK, AtFlags::empty())?)
    }
}
