//! Tells whether what a call saw at a path is still there.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, io};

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

/// Takes several fingerprints at one moment, and spares each what an earlier one has looked up.
#[derive(Default)]
pub struct Fingerprinter {
    resolver: Resolver,
    /// The folder of the last path.
    volume: Option<Volume>,
}

impl Tree {
    /// A text that changes when a file's content or a folder's entries change, or when the path
    /// appears or goes. Held changes count as if they had landed.
    pub fn fingerprint(&self, path: &GuestPath) -> String {
        Fingerprinter::default().fingerprint(self, path)
    }
}

impl Fingerprinter {
    /// The same as [`Tree::fingerprint`].
    pub fn fingerprint(&mut self, tree: &Tree, path: &GuestPath) -> String {
        let mut hash = Sha256::new();
        if let Some(host) = self.resolved(tree, path) {
            hash.update(host.as_os_str().as_encoded_bytes());
            match self.held_summary(tree, &host).unwrap_or_else(|| self.summary(&host)) {
                Ok(summary) => hash.update(summary),
                Err(error) => hash.update(format!("\0{}", error.kind())),
            }
        }
        hex::encode(hash.finalize())
    }

    fn resolved(&mut self, tree: &Tree, path: &GuestPath) -> Option<PathBuf> {
        self.resolver.resolve(&tree.host_path(path)?)
    }

    /// The [summary](Self::summary) that `host` will have, if held changes touch it or its entries.
    fn held_summary(&mut self, tree: &Tree, host: &Path) -> Option<io::Result<Vec<u8>>> {
        let held = tree.held()?;
        let path = tree
            .guest_paths(host)
            .find(|path| held.covers(path) || held.entries(path).is_some())?;
        Some(match held.get(&path) {
            Some(Entry::Gone) => Err(io::ErrorKind::NotFound.into()),
            Some(Entry::Created { content, .. } | Entry::Rewritten { content, .. }) => {
                Ok(tagged(Kind::File, content.bytes()))
            }
            Some(Entry::Moved { from }) => {
                let origin = self.resolved(tree, from)?;
                self.summary(&origin)
            }
            Some(Entry::Folder { .. }) | None => {
                Lower::new(tree.clone()).list(&path).and_then(folder_summary)
            }
        })
    }

    /// Bytes that stand for what is at a resolved host path.
    fn summary(&mut self, host: &Path) -> io::Result<Vec<u8>> {
        let folder = host.parent().unwrap_or(host);
        self.volume.take_if(|volume| volume.root() != folder);
        let volume = self.volume.get_or_insert_with(|| Volume::new(folder.to_owned()));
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
}

impl fmt::Debug for Fingerprinter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fingerprinter").finish_non_exhaustive()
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
