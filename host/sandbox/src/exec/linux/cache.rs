//! A plugin's private cache: the upper layers of its programs, and what is known of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use paddock_policy::{GuestPath, Marks};
use serde::{Deserialize, Serialize};

use super::folders;
use crate::os;

const RETRY: Duration = Duration::from_millis(20);
const VERSION: u32 = 1;

/// One slot, locked for as long as this or the helper lives.
pub(super) struct Cache {
    folder: PathBuf,
    lock: File,
}

/// What is known of the upper layers. If it cannot be read, they are emptied.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Record {
    version: u32,
    /// What decided which files their programs could read.
    pub key: String,
    /// What those programs may have known.
    pub marks: Marks,
    /// Their size. `None` while a program runs, and so after one was cut short.
    pub bytes: Option<u64>,
    /// The ignored paths in them.
    pub kept: BTreeSet<GuestPath>,
    /// The files that programs last saw otherwise than the disk has them.
    pub stamps: BTreeMap<GuestPath, Stamp>,
    /// When a program last ran.
    pub used: Option<SystemTime>,
}

/// The time that programs were shown for one content of a file.
#[derive(Serialize, Deserialize)]
pub(super) struct Stamp {
    pub version: String,
    pub modified: SystemTime,
}

impl Cache {
    /// Waits for the first of the `slots` in `folder` that is free.
    pub(super) async fn acquire(folder: &Path, slots: usize) -> io::Result<Self> {
        loop {
            for slot in 0..slots {
                let folder = folder.join(slot.to_string());
                os::create_private_folder(&folder.join("trash"))?;
                let lock = File::create(folder.join("lock"))?;
                match lock.try_lock() {
                    Ok(()) => return Ok(Self { folder: folder.canonicalize()?, lock }),
                    Err(TryLockError::WouldBlock) => {}
                    Err(TryLockError::Error(error)) => return Err(error),
                }
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    pub(super) fn lock(&self) -> BorrowedFd<'_> {
        self.lock.as_fd()
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Holds one upper layer for each area.
    pub(super) fn uppers(&self) -> PathBuf {
        self.folder.join("upper")
    }

    /// The upper layer of one area.
    pub(super) fn upper(&self, area: usize) -> PathBuf {
        self.uppers().join(area.to_string())
    }

    /// Holds all that serves one run only.
    pub(super) fn run(&self) -> PathBuf {
        self.folder.join("run")
    }

    pub(super) fn job_file(&self) -> PathBuf {
        self.run().join("job.json")
    }

    pub(super) fn remove(&self, path: &Path) -> io::Result<()> {
        folders::remove(path, &self.folder.join("trash"))
    }

    /// Deletes what a run that was cut short has left.
    pub(super) fn tidy(&self) -> io::Result<()> {
        let left: Vec<_> = fs::read_dir(self.folder.join("trash"))?.collect::<io::Result<_>>()?;
        left.iter().try_for_each(|entry| self.remove(&entry.path()))?;
        self.remove(&self.run())
    }

    /// The record of the upper layers, which are emptied unless they were filled under `key`.
    pub(super) fn load(&self, key: String) -> io::Result<Record> {
        let stored = fs::read(self.folder.join("record.json")).ok();
        let stored = stored.and_then(|json| serde_json::from_slice::<Record>(&json).ok());
        match stored.filter(|record| record.version == VERSION && record.key == key) {
            Some(record) => Ok(record),
            None => self.empty(key),
        }
    }

    /// Deletes the upper layers, and gives the record of none.
    pub(super) fn empty(&self, key: String) -> io::Result<Record> {
        self.remove(&self.uppers())?;
        Ok(Record { version: VERSION, key, ..Record::default() })
    }

    pub(super) fn save(&self, record: &Record) -> io::Result<()> {
        fs::write(self.folder.join("record.json"), serde_json::to_vec(record)?)
    }
}
