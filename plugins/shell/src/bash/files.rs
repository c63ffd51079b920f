//! bashkit's file system, over `std::fs`.
//!
//! It is not an `FsBackend`, because the `PosixFs` around one looks at a path and its parent before
//! each operation. The host makes those checks itself, and would record each look.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use bashkit::{DirEntry, FileSystem, FileSystemExt, FileType, Metadata, Result, async_trait};

use super::{Shared, disk};
use crate::paths::{Device, Place};

/// Files are read whole, so the endless devices end after as many bytes as bashkit's own do.
const ZERO_BYTES: usize = 1 << 20;
const RANDOM_BYTES: usize = 8 << 10;

pub(super) struct Files(pub(super) Arc<Shared>);

impl Files {
    fn place(&self, path: &Path) -> Place {
        path.clone_into(&mut self.0.last_path());
        self.0.paths.place(&bashkit::normalize_path(path))
    }

    /// The host's path, for an operation that nothing else allows.
    fn host(&self, path: &Path) -> io::Result<PathBuf> {
        match self.place(path) {
            Place::Host(path) => Ok(path),
            Place::Missing => Err(not_found()),
            _ => Err(io::Error::new(ErrorKind::PermissionDenied, "Permission denied")),
        }
    }

    fn is_device(&self, path: &Path) -> bool {
        matches!(self.place(path), Place::Device(_))
    }
}

impl FileSystemExt for Files {}

#[async_trait]
impl FileSystem for Files {
    async fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        Ok(match self.place(path) {
            Place::Device(Device::Null) => Vec::new(),
            Place::Device(Device::Zero) => vec![0; ZERO_BYTES],
            Place::Device(Device::Random) => {
                let random = RandomState::new();
                (0..RANDOM_BYTES).map(|index| random.hash_one(index) as u8).collect()
            }
            _ => disk::read(&self.host(path)?)?,
        })
    }

    async fn write_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        if !self.is_device(path) {
            fs::write(self.host(path)?, content)?;
        }
        Ok(())
    }

    async fn append_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        if !self.is_device(path) {
            File::options().create(true).append(true).open(self.host(path)?)?.write_all(content)?;
        }
        Ok(())
    }

    async fn mkdir(&self, path: &Path, recursive: bool) -> Result<()> {
        Ok(fs::DirBuilder::new().recursive(recursive).create(self.host(path)?)?)
    }

    async fn remove(&self, path: &Path, recursive: bool) -> Result<()> {
        Ok(disk::remove(&self.host(path)?, recursive)?)
    }

    async fn stat(&self, path: &Path) -> Result<Metadata> {
        // An error here makes `sed -i` write in place. Its temporary file might not be granted,
        // and renaming that would lose the permission bits of the original.
        if is_temporary(path) {
            return Err(io::Error::from(ErrorKind::Unsupported).into());
        }
        match self.place(path) {
            Place::Host(path) => Ok(disk::stat(&path, &self.0.programs)?),
            Place::Ancestor(_) => Ok(disk::bare(FileType::Directory)),
            Place::Device(_) => Ok(disk::bare(FileType::File)),
            Place::Missing => Err(not_found().into()),
        }
    }

    async fn read_dir(&self, path: &Path) -> Result<Vec<DirEntry>> {
        if let Place::Ancestor(name) = self.place(path) {
            return Ok(vec![DirEntry { name, metadata: disk::bare(FileType::Directory) }]);
        }
        let folder = self.host(path)?;
        let mut entries = disk::list(&folder)?;
        if self.0.detailed_listings.load(Ordering::Relaxed) {
            for entry in &mut entries {
                if let Ok(metadata) = disk::stat(&folder.join(&entry.name), &self.0.programs) {
                    entry.metadata = metadata;
                }
            }
        }
        Ok(entries)
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        Ok(self.stat(path).await.is_ok())
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        Ok(fs::rename(self.host(from)?, self.host(to)?)?)
    }

    async fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        self.write_file(to, &self.read_file(from).await?).await
    }

    async fn symlink(&self, _target: &Path, _link: &Path) -> Result<()> {
        Err(io::Error::new(ErrorKind::Unsupported, "links cannot be created here").into())
    }

    async fn read_link(&self, path: &Path) -> Result<PathBuf> {
        Ok(fs::read_link(self.host(path)?)?)
    }

    /// The `chmod` command is replaced by one that fails. What is left are commands that carry a
    /// mode over, such as `sed -i`, and the host keeps a file's mode by itself.
    async fn chmod(&self, _path: &Path, _mode: u32) -> Result<()> {
        Ok(())
    }

    async fn set_modified_time(&self, path: &Path, time: SystemTime) -> Result<()> {
        if !self.is_device(path) {
            File::open(self.host(path)?)?.set_modified(time)?;
        }
        Ok(())
    }
}

/// Whether bashkit made this name up, to replace a file in one step.
fn is_temporary(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(".bashkit-") && name.ends_with(".tmp")
}

fn not_found() -> io::Error {
    io::Error::new(ErrorKind::NotFound, "No such file or directory")
}
