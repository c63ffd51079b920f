//! Tells whether what a call saw at a path is still there.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use paddock_policy::GuestPath;
use sha2::{Digest, Sha256};

use super::held::Entry;
use super::host_path::Resolver;
use super::lower::Lower;
use super::tree::Tree;
use super::volume::{Kind, Volume};

/// Files up to this size are fingerprinted by content, since times can be too coarse to show an edit,
/// and a write through a memory map may not change them at all.
const MAX_FINGERPRINTED: u64 = 1 << 20;

impl Tree {
    /// A text that changes when a file's content or a folder's entries change, or when the path
    /// appears or goes. Held changes count as if they had landed.
    pub fn fingerprint(&self, path: &GuestPath) -> String {
        let mut hash = Sha256::new();
        if let Some(host) = self.resolved(path) {
            hash.update(host.as_os_str().as_encoded_bytes());
            match self.held_summary(&host).unwrap_or_else(|| summary(&host)) {
                Ok(summary) => hash.update(summary),
                Err(error) => hash.update(format!("\0{}", error.kind())),
            }
        }
        hex::encode(hash.finalize())
    }

    fn resolved(&self, path: &GuestPath) -> Option<PathBuf> {
        Resolver::default().resolve(&self.host_path(path)?)
    }

    /// The [`summary`] that `host` will have, if held changes touch it or its entries.
    fn held_summary(&self, host: &Path) -> Option<io::Result<Vec<u8>>> {
        let held = self.held()?;
        let path = self
            .guest_paths(host)
            .find(|path| held.covers(path) || held.entries(path).is_some())?;
        Some(match held.get(&path) {
            Some(Entry::Gone) => Err(io::ErrorKind::NotFound.into()),
            Some(Entry::Created { content, .. } | Entry::Rewritten { content, .. }) => {
                Ok(tagged(Kind::File, content.bytes()))
            }
            Some(Entry::Moved { from }) => summary(&self.resolved(from)?),
            Some(Entry::Folder { .. }) | None => {
                Lower::new(self.clone()).list(&path).and_then(folder_summary)
            }
        })
    }
}

/// Bytes that stand for what is at a resolved host path.
fn summary(host: &Path) -> io::Result<Vec<u8>> {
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

fn folder_summary(
    entries: impl Iterator<Item = io::Result<(OsString, Kind)>>,
) -> io::Result<Vec<u8>> {
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    Ok(tagged(Kind::Folder, format!("{entries:?}").as_bytes()))
}

fn tagged(kind: Kind, bytes: &[u8]) -> Vec<u8> {
    [format!("\0{kind:?}\0").as_bytes(), bytes].concat()
}
