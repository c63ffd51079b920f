//! Tells a run that a process still has from one whose process died.
//!
//! Each process holds a lock on a file of its own, which the kernel lets go of however it ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::OnceLock;

use paddock_agent::StoreError;

pub(super) struct Owners {
    folder: PathBuf,
    this: OnceLock<Result<(String, File), StoreError>>,
}

impl Owners {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self { folder, this: OnceLock::new() }
    }

    /// The name of this process, which counts as alive from now on.
    pub(super) fn this(&self) -> Result<&str, StoreError> {
        let enlist = || -> io::Result<(String, File)> {
            let name = hex::encode(rand::random::<[u8; 8]>());
            fs::create_dir_all(&self.folder)?;
            let file = File::create_new(self.folder.join(&name))?;
            file.lock()?;
            Ok((name, file))
        };
        let failed = |cause: io::Error| {
            StoreError::Backend(format!("cannot write to {}: {cause}", self.folder.display()))
        };
        let this = self.this.get_or_init(|| enlist().map_err(failed));
        this.as_ref().map(|(name, _)| name.as_str()).map_err(Clone::clone)
    }

    /// Whether the process `name` is alive. In doubt it is, so that no run is driven twice.
    pub(super) fn is_alive(&self, name: &str) -> bool {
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
        if let Some(Ok((name, _))) = self.this.get() {
            let _ = fs::remove_file(self.folder.join(name));
        }
    }
}
