//! Disk space. SQLite needs some even to delete, so a reserve file holds that much for `prune`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use super::Sqlite;

const RESERVE_FILE: &str = "store.reserve";
const RESERVE_BYTES: u64 = 4 << 20;

/// Frees the reserve of the store in `folder`, so that a full disk has room to open and prune it.
pub fn release_reserve(folder: &Path) {
    let _ = fs::remove_file(folder.join(RESERVE_FILE));
}

impl Sqlite {
    /// Makes the reserve, once the store is larger than it and while the disk has room to spare.
    /// Without one, only pruning on a full disk fails, so no error is reported.
    pub(crate) fn keep_reserve(&self) {
        let path = self.path.with_file_name(RESERVE_FILE);
        if !path.exists()
            && self.path.metadata().is_ok_and(|store| store.len() > RESERVE_BYTES)
            && self.has_free(2 * RESERVE_BYTES)
            && let Ok(mut reserve) = File::create_new(path)
        {
            let _ = io::copy(&mut io::repeat(1).take(RESERVE_BYTES), &mut reserve);
        }
    }

    pub(crate) fn is_low_on_space(&self) -> bool {
        !self.has_free(1 << 20)
    }

    /// Whether the disk has this many bytes free. If that is unknown, the write will tell.
    pub(crate) fn has_free(&self, bytes: u64) -> bool {
        free_bytes(&self.path).is_none_or(|free| free >= bytes)
    }
}

#[cfg(unix)]
fn free_bytes(path: &Path) -> Option<u64> {
    rustix::fs::statvfs(path).ok().map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(windows)]
fn free_bytes(_: &Path) -> Option<u64> {
    None
}
