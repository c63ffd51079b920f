//! Tells a process that is alive from one that died, on one machine.
//!
//! Each process holds a lock on a file of its own, which the kernel lets go of however it ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::OnceLock;

use paddock_agent::StoreError;

pub(crate) struct Owners {
    folder: PathBuf,
    this: String,
    lock: OnceLock<io::Result<File>>,
}

impl Owners {
    pub(super) fn new(folder: PathBuf, this: &str) -> Self {
        Self { folder, this: this.to_owned(), lock: OnceLock::new() }
    }

    /// Makes this process count as alive from now on.
    pub(crate) fn announce_process(&self) -> Result<(), StoreError> {
        let lock = self.lock.get_or_init(|| {
            fs::create_dir_all(&self.folder)?;
            let file = File::create_new(self.folder.join(&self.this))?;
            file.lock().map(|()| file)
        });
        lock.as_ref().map(drop).map_err(|cause| {
            StoreError::Backend(format!("cannot write to {}: {cause}", self.folder.display()))
        })
    }

    /// Whether no other process that has announced itself is alive.
    pub(crate) fn is_alone(&self) -> bool {
        let names =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|it| it.file_name());
        names
            .filter_map(|it| it.into_string().ok())
            .all(|it| it == self.this || !self.is_alive(&it))
    }

    /// Whether the process `name` is alive. In doubt it is, so that no run is driven twice.
    pub(super) fn is_alive(&self, name: &str) -> bool {
        if name == self.this {
            return true;
        }
        let path = self.folder.join(name);
        match File::open(&path).map(|file| file.try_lock_shared()) {
            Ok(Ok(())) => {
                let _ = fs::remove_file(path);
                false
            }
            Ok(Err(TryLockError::WouldBlock | TryLockError::Error(_))) => true,
            Err(cause) => cause.kind() != ErrorKind::NotFound,
        }
    }
}

impl Drop for Owners {
    fn drop(&mut self) {
        if let Some(Ok(_)) = self.lock.get() {
            let _ = fs::remove_file(self.folder.join(&self.this));
        }
    }
}
