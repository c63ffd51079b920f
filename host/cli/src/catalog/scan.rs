//! The files in `plugins/`, and their digests from earlier starts.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};

use crate::workspace::Workspace;
use crate::workspace::disk::{self, Stamp};

/// Each `plugins/NAME.wasm` by name. A link that leads nowhere has no stamp.
pub(super) type Listing = BTreeMap<String, Option<Stamp>>;

/// Lists `plugins/`, which need not exist.
pub(super) fn list(workspace: &Workspace) -> io::Result<Listing> {
    let entries = match fs::read_dir(workspace.plugins_dir()) {
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Listing::new());
        }
        entries => entries?,
    };
    let mut listing = Listing::new();
    for entry in entries {
        let entry = entry?;
        // Hidden files are editors' backups and the `._NAME` companions that macOS leaves.
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".wasm")
            && !name.starts_with('.')
        {
            listing.insert(name.to_owned(), Stamp::of(&entry.path()));
        }
    }
    Ok(listing)
}

/// The stems of the files in `plugins/`, whether or not they load.
pub(crate) fn dropped_in_names(workspace: &Workspace) -> Vec<String> {
    list(workspace).unwrap_or_default().into_keys().collect()
}

/// Spares a start the hashing of files that have not changed.
///
/// Nothing is trusted to it: code is only ever loaded by its digest, so a wrong entry could at
/// worst keep the accepted version running.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Digests(BTreeMap<String, (Stamp, String)>);

impl Digests {
    /// The version is in the name, so that a newer format is left alone.
    const FILE: &str = "digests-1.json";

    pub(super) fn read(workspace: &Workspace) -> Self {
        let text = disk::read_text(&workspace.state_path().join(Self::FILE), 16 << 20);
        text.ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    pub(super) fn get(&self, name: &str, stamp: Option<Stamp>) -> Option<&str> {
        self.0.get(name).filter(|(known, _)| Some(*known) == stamp).map(|(_, digest)| &**digest)
    }

    pub(super) fn insert(&mut self, name: &str, stamp: Stamp, digest: &str) {
        self.0.insert(name.to_owned(), (stamp, digest.to_owned()));
    }

    /// A failure only costs the next start some hashing.
    pub(super) fn save(&self, workspace: &Workspace) {
        if let (Ok(folder), Ok(json)) = (workspace.state_dir(), serde_json::to_vec(self)) {
            let _ = disk::replace(&folder.join(Self::FILE), &json);
        }
    }
}
