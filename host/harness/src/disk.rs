//! Reading, replacing and watching the workspace's own files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::os;

/// Whether nothing is at `path`, not even a link that leads nowhere.
pub fn is_absent(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

/// Reads a regular UTF-8 file of at most `limit` bytes.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    text_of(open_regular(path)?, limit)
}

/// Opens a regular file for reading.
pub(crate) fn open_regular(path: &Path) -> io::Result<File> {
    // Opening a FIFO would wait for ever.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(path)
}

/// Reads all of `source` as UTF-8, unless it has more than `limit` bytes.
pub fn text_of(source: impl Read, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        let (count, unit) =
            if limit < 1 << 20 { (limit >> 10, "KiB") } else { (limit >> 20, "MiB") };
        return Err(io::Error::other(format!("it is larger than {count} {unit}")));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text; save it as UTF-8"))
}

/// Writes `path` by rename, so that a reader finds the old content or the new. Its mode survives.
pub fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = os::ordinary_temp_file_in(path.parent().unwrap_or(path))?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(content)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// Like [`replace`], but a link stays and the file that it leads to is written.
pub fn replace_through(path: &Path, content: &[u8]) -> io::Result<()> {
    replace(path.canonicalize().as_deref().unwrap_or(path), content)
}

/// What `stat` says of a file. It differs after a write, even one that puts the old time back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    file: (u64, u64),
    bytes: u64,
    changed: (i64, i64),
}

impl Stamp {
    /// The coarsest tick of a common filesystem's clock.
    const TICK: Duration = Duration::from_secs(2);

    /// The stamp of what `path` leads to, if anything.
    pub fn of(path: &Path) -> Option<Self> {
        let stat = fs::metadata(path).ok()?;
        let (file, changed) = os::identity_and_change_time(&stat);
        Some(Self { file, bytes: stat.len(), changed })
    }

    /// Whether the file is old enough that the next write is sure to get another time. On Windows
    /// a write can put the old time back, so none is.
    pub(crate) fn is_settled(&self) -> bool {
        let changed = Duration::from_secs(self.changed.0.unsigned_abs()) + Self::TICK;
        cfg!(unix) && SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now > changed)
    }
}
