//! A private folder of checksummed entries. Some of them are native code.
//!
//! An entry is its content followed by a SHA-256 of its name and content. It appears by rename, so
//! any number of processes may share the folder. A damaged entry is a miss, and is written anew.
//! An entry's time of modification says when it was last used.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{Isolation, LoadError};
use crate::os;

/// Part of every name, so that versions never touch each other's entries. Raise the number when an
/// entry's layout, or what is derived from a component, changes.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "-4");
const SCRATCH_PREFIX: &str = "scratch-";
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
/// An entry that was used this recently is not marked as used again, which spares a write.
const RECENT: Duration = Duration::from_secs(60);
const LOCK_RETRY: Duration = Duration::from_millis(20);
const CHECKSUM_BYTES: usize = 32;

pub(super) struct Cache {
    folder: PathBuf,
    max_bytes: u64,
}

/// Tells other processes that an entry is being made.
pub(super) struct Lock {
    path: PathBuf,
    _file: File,
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Those that wait have the file open already. Whoever comes later finds the entry.
        let _ = fs::remove_file(&self.path);
    }
}

/// The file name of an entry.
pub(super) struct Key(String);

impl Key {
    pub(super) fn manifest(digest: &str) -> Self {
        Self(format!("{digest}-{FORMAT}.manifest"))
    }

    /// What was compiled for a worker has a name of its own, so the host never finds it.
    pub(super) fn code(digest: &str, compatibility: &str, isolation: Isolation) -> Self {
        let place = if isolation == Isolation::Inline { "" } else { "-worker" };
        Self(format!("{digest}-{FORMAT}-{compatibility}{place}.code"))
    }

    fn checksum(&self, content: &[u8]) -> [u8; CHECKSUM_BYTES] {
        Sha256::new().chain_update(&self.0).chain_update(content).finalize().into()
    }
}

impl Cache {
    /// Creates the folder, or checks that nobody else could have put code into it.
    pub(super) fn open(folder: PathBuf, max_mb: u32) -> Result<Self, LoadError> {
        let cache = Self { folder, max_bytes: u64::from(max_mb) << 20 };
        cache.secure().map_err(|problem| cache.error(problem))?;
        Ok(cache)
    }

    fn secure(&self) -> io::Result<()> {
        os::create_private_folder(&self.folder)?;
        let metadata = fs::metadata(&self.folder)?;
        if !os::only_we_can_write(&metadata) {
            return Err(io::Error::other(
                "other users can write to it, and it holds native code; delete it, or choose \
                 another folder",
            ));
        }
        os::make_private(&self.folder, &metadata)
    }

    /// The content that [`Self::put`] stored under `key`, if it is there and intact.
    pub(super) fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.folder.join(&key.0)).ok()?;
        // Judged on the open file, in case the folder was swapped since it was checked.
        let used = file.metadata().ok().filter(os::only_we_can_write)?.modified().ok()?;
        if used.elapsed().is_ok_and(|age| age > RECENT) {
            // In a cache that is read-only, nothing is evicted either.
            let _ = file.set_modified(SystemTime::now());
        }
        let mut content = Vec::new();
        file.read_to_end(&mut content).ok()?;
        let checksum = content.split_off(content.len().checked_sub(CHECKSUM_BYTES)?);
        (checksum == key.checksum(&content)).then_some(content)
    }

    /// Stores an entry. A failure costs only a later compile, so it is logged and passed over.
    pub(super) fn put(&self, key: &Key, content: &[u8]) {
        let write = || {
            let mut file =
                tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempfile_in(&self.folder)?;
            file.write_all(content)?;
            file.write_all(&key.checksum(content))?;
            file.persist(self.folder.join(&key.0))?;
            self.evict(key)
        };
        if let Err(error) = write() {
            tracing::warn!(%error, folder = %self.folder.display(), "cannot write to the cache");
        }
    }

    /// Removes the entries that were used longest ago, other than `newest`, until the rest fit.
    fn evict(&self, newest: &Key) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let path = entry.path();
            if path.extension().is_some_and(|it| it == "code" || it == "manifest")
                && let Ok(metadata) = entry.metadata()
            {
                entries.push((metadata.modified()?, metadata.len(), path));
            }
        }
        entries.sort();
        let mut total: u64 = entries.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in entries {
            if total > self.max_bytes && !path.ends_with(&newest.0) {
                // Another process may be evicting too.
                let _ = fs::remove_file(path);
                total -= size;
            }
        }
        Ok(())
    }

    /// Waits until no other process makes the entry `key`, but at most for `patience`. The lock only
    /// saves work, so `None` is no reason to stop.
    pub(super) async fn lock(&self, key: &Key, patience: Duration) -> Option<Lock> {
        let (path, start) =
            (self.folder.join(format!("{SCRATCH_PREFIX}{}.lock", key.0)), Instant::now());
        let file = File::options().create(true).append(true).open(&path).ok()?;
        loop {
            match file.try_lock() {
                Ok(()) => return Some(Lock { path, _file: file }),
                Err(TryLockError::WouldBlock) if start.elapsed() < patience => {
                    tokio::time::sleep(LOCK_RETRY).await;
                }
                Err(_) => return None,
            }
        }
    }

    /// A private folder for one compile.
    pub(super) fn scratch(&self) -> Result<TempDir, LoadError> {
        // Users delete caches at will, also under a running process.
        self.secure()
            .and_then(|()| self.sweep())
            .and_then(|()| tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempdir_in(&self.folder))
            .map_err(|problem| self.error(problem))
    }

    /// Removes what killed processes left behind.
    fn sweep(&self) -> io::Result<()> {
        for entry in fs::read_dir(&self.folder)?.flatten() {
            let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
            if entry.file_name().as_encoded_bytes().starts_with(SCRATCH_PREFIX.as_bytes())
                && age().is_some_and(|age| age > ABANDONED_AFTER)
            {
                // Another process may be sweeping too.
                let _ = fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path()));
            }
        }
        Ok(())
    }

    fn error(&self, problem: io::Error) -> LoadError {
        LoadError::Cache { folder: self.folder.clone(), problem }
    }
}
