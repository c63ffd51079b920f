//! Read access to one host folder that never follows a link and never blocks on a FIFO.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, FileType};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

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

    /// Reads a file of `size` bytes. If it has grown, one byte more shows that.
    pub(super) fn read(&mut self, path: &str, size: u64) -> io::Result<Vec<u8>> {
        let (file, meta) = self.open(path)?;
        let mut bytes = Vec::new();
        // With room for one byte more, a single read takes it all.
        bytes.try_reserve_exact(meta.size.min(size).saturating_add(1) as usize)?;
        file.take(size.saturating_add(1)).read_to_end(&mut bytes)?;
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
