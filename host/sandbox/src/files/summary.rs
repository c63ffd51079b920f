//! What is at a host path, in a few bytes.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use cap_std::fs::Metadata;
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use super::volume::{Kind, Meta, Volume};

/// Files up to this size are fingerprinted by content, since times can be too coarse to show an edit.
const MAX_FINGERPRINTED: u64 = 1 << 20;
/// A file that is this much older than a look at it is sure to get other times from its next write.
const SETTLED: Duration = Duration::from_secs(3);
const MAX_REMEMBERED: usize = 4096;

/// The fingerprints of files that have stood still. A run checks all that it has read before every request.
#[derive(Debug, Default)]
pub(super) struct Fingerprints(Mutex<HashMap<PathBuf, (Meta, String)>>);

// `Tree` was released as unwind safe. A panic leaves no wrong entry behind, only a missing one.
impl RefUnwindSafe for Fingerprints {}

impl Fingerprints {
    pub(super) fn of(&self, host: PathBuf) -> String {
        let meta = host.symlink_metadata().map(Metadata::from_just_metadata).map(Meta::from);
        let Some(meta) = meta.ok().filter(is_settled_file) else {
            return hash(&host, summary(&host));
        };
        if let Some((_, known)) = self.0.lock().get(&host).filter(|(then, _)| *then == meta) {
            return known.clone();
        }
        let summary = summary(&host);
        let (was_read, fingerprint) = (summary.is_ok(), hash(&host, summary));
        if was_read {
            let mut known = self.0.lock();
            if known.len() >= MAX_REMEMBERED {
                known.clear();
            }
            known.insert(host, (meta, fingerprint.clone()));
        }
        fingerprint
    }
}

fn is_settled_file(meta: &Meta) -> bool {
    let settled = Duration::from_secs(meta.changed.0.unsigned_abs()).saturating_add(SETTLED);
    meta.kind == Kind::File && UNIX_EPOCH.elapsed().is_ok_and(|now| now > settled)
}

pub(super) fn hash(host: &Path, summary: io::Result<Vec<u8>>) -> String {
    let summary = summary.unwrap_or_else(|error| format!("\0{}", error.kind()).into());
    let hash = Sha256::new_with_prefix(host.as_os_str().as_encoded_bytes());
    hex::encode(hash.chain_update(summary).finalize())
}

/// Bytes that stand for what is at a resolved host path.
pub(super) fn summary(host: &Path) -> io::Result<Vec<u8>> {
    let mut volume = Volume::new(host.parent().unwrap_or(host).to_owned());
    let name = host.file_name().unwrap_or_default().to_string_lossy();
    let meta = volume.stat(&name)?.ok_or(io::ErrorKind::NotFound)?;
    match meta.kind {
        Kind::Folder => folder_summary(volume.list(&name)?),
        Kind::File if meta.size <= MAX_FINGERPRINTED => {
            Ok(tagged(Kind::File, &volume.read(&name, meta.size)?))
        }
        kind => Ok(tagged(kind, format!("{meta:?}").as_bytes())),
    }
}

pub(super) fn folder_summary(
    entries: impl Iterator<Item = io::Result<(OsString, Kind)>>,
) -> io::Result<Vec<u8>> {
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    Ok(tagged(Kind::Folder, format!("{entries:?}").as_bytes()))
}

pub(super) fn tagged(kind: Kind, bytes: &[u8]) -> Vec<u8> {
    [format!("\0{kind:?}\0").as_bytes(), bytes].concat()
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};

    use super::*;

    #[test]
    fn an_edit_that_keeps_the_size_and_the_time_of_a_remembered_file_shows() {
        let (folder, known) = (tempfile::tempdir().unwrap(), Fingerprints::default());
        let path = folder.path().join("a.md");
        fs::write(&path, "old").unwrap();
        let (old, time) = (known.of(path.clone()), path.metadata().unwrap().modified().unwrap());
        assert!(known.0.lock().is_empty());

        std::thread::sleep(SETTLED);
        assert_eq!([known.of(path.clone()), known.of(path.clone())], [&*old, &*old]);
        assert_eq!(known.0.lock().len(), 1);

        fs::write(&path, "new").unwrap();
        File::open(&path).unwrap().set_modified(time).unwrap();
        assert_ne!(known.of(path.clone()), old);
        std::thread::sleep(SETTLED);
        assert_ne!(known.of(path), old);
    }
}
