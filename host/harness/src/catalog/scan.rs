//! The files in `plugins/`.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};

use crate::disk::Stamp;
use crate::workspace::Workspace;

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
pub fn dropped_in_names(workspace: &Workspace) -> Vec<String> {
    list(workspace).unwrap_or_default().into_keys().collect()
}
