//! Tells whether what a call saw at a path is still there.

use std::io;
use std::path::{Path, PathBuf};

use paddock_policy::GuestPath;
use sha2::{Digest, Sha256};

use super::held::Entry;
use super::host_path::Resolver;
use super::lower::Lower;
use super::summary::{folder_summary, hash, summary, tagged};
use super::tree::Tree;
use super::volume::Kind;

impl Tree {
    /// A text that changes when a file's content or a folder's entries change, or when the path
    /// appears or goes. Held changes count as if they had landed.
    pub fn fingerprint(&self, path: &GuestPath) -> String {
        let Some(host) = self.resolved(path) else { return hex::encode(Sha256::digest([])) };
        match self.held_summary(&host) {
            Some(summary) => hash(&host, summary),
            None => self.fingerprints.of(host),
        }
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
