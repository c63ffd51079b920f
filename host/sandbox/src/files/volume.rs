//! Read access to one host folder that never follows a link and never blocks on a FIFO.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsSyncExt};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, FileType, Metadata, MetadataExt, OpenOptions};
use rustix::fs::{Access, AtFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The most folder handles kept for reuse.
const MAX_CACHED: usize = 32;

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Folder,
    Link,
    /// A FIFO, socket or device.
    Special,
}

impl From<FileType> for Kind {
    fn from(kind: FileType) -> Self {
        match (kind.is_file(), kind.is_dir(), kind.is_symlink()) {
            (true, ..) => Self::File,
            (_, true, _) => Self::Folder,
            (.., true) => Self::Link,
            _ => Self::Special,
        }
    }
}

/// Seconds and nanoseconds since 1970.
pub(super) type Time = (i64, i64);

/// What the disk says about an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Meta {
    pub(super) kind: Kind,
    pub(super) device: u64,
    pub(super) inode: u64,
    pub(super) links: u64,
    pub(super) mode: u32,
    pub(super) owner: (u32, u32),
    pub(super) size: u64,
    pub(super) modified: Time,
    pub(super) changed: Time,
}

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

/// A host folder. Paths are relative and in normal form, and reach cap-std one name at a time.
pub(super) struct Volume {
    root: PathBuf,
    folders: HashMap<String, Arc<Dir>>,
    names: HashMap<String, HashSet<OsString>>,
}

impl Volume {
    pub(super) fn new(root: PathBuf) -> Self {
        Self { root, folders: HashMap::new(), names: HashMap::new() }
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// Drops the cached handles, which follow a folder when it is renamed.
    pub(super) fn forget_folders(&mut self) {
        self.folders.clear();
        self.names.clear();
    }

    /// Whether `path` was found to be a folder, reached through no link.
    pub(super) fn knows_folder(&self, path: &str) -> bool {
        self.folders.contains_key(path)
    }

    pub(super) fn folder(&mut self, path: &str) -> io::Result<Arc<Dir>> {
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
    pub(super) fn stat(&mut self, path: &str) -> io::Result<Option<Meta>> {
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
    pub(super) fn open(&mut self, path: &str) -> io::Result<(File, Meta)> {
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

    /// Reads a file of `size` bytes. If it has grown, one byte more shows that.
    pub(super) fn read(&mut self, path: &str, size: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open(path)?.0.take(size.saturating_add(1)).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// The [`digest`] of a file of `size` bytes.
    pub(super) fn digest(&mut self, path: &str, size: u64) -> io::Result<String> {
        digest(self.open(path)?.0.take(size.saturating_add(1)))
    }

    pub(super) fn list(
        &mut self,
        path: &str,
    ) -> io::Result<impl Iterator<Item = io::Result<(OsString, Kind)>> + use<>> {
        Ok(self.folder(path)?.entries()?.map(|entry| {
            let entry = entry?;
            let kind = match Kind::from(entry.file_type()?) {
                // Some filesystems leave the type out of a listing.
                Kind::Special => entry.metadata()?.file_type().into(),
                kind => kind,
            };
            Ok((entry.file_name(), kind))
        }))
    }

    /// Whether the last name of `path` is spelled as its folder stores it.
    pub(super) fn spells(&mut self, path: &str) -> io::Result<bool> {
        let (parent, name) = split(path);
        let name = OsString::from(name);
        if name.is_empty() || self.names.get(parent).is_some_and(|names| names.contains(&name)) {
            return Ok(true);
        }
        let names = self.list(parent)?.map(|entry| Ok(entry?.0));
        let names = names.collect::<io::Result<HashSet<_>>>()?;
        let found = names.contains(&name);
        self.names.insert(parent.to_owned(), names);
        Ok(found)
    }

    /// Fails unless the system would let this user write the file in place.
    pub(super) fn check_writable(&mut self, path: &str) -> io::Result<()> {
        let (parent, name) = split(path);
        Ok(rustix::fs::accessat(self.folder(parent)?, name, Access::WRITE_OK, AtFlags::empty())?)
    }
}

/// The folder and the last name of a relative path.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The SHA-256 of `content`, in hex.
pub(super) fn digest(mut content: impl Read) -> io::Result<String> {
    let mut hash = Sha256::new();
    let mut buffer = [0; 16 * 1024];
    loop {
        match content.read(&mut buffer)? {
            0 => return Ok(hex::encode(hash.finalize())),
            read => hash.update(&buffer[..read]),
        }
    }
}
