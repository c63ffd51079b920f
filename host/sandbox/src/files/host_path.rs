//! Where a host path really leads.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::os;

/// The most links followed for one path, as on Linux.
pub(super) const MAX_LINKS: usize = 40;

/// The most entries that [`walk`] looks at.
const MAX_WALKED: usize = 20_000;

/// Follows links. It reads each one once, so it serves one moment.
#[derive(Default)]
pub(super) struct Resolver(HashMap<OsString, Option<PathBuf>>);

impl Resolver {
    /// Resolves every link in an absolute `path`, which need not exist. A loop of links gives `None`.
    pub(super) fn resolve(&mut self, path: &Path) -> Option<PathBuf> {
        let backwards = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
        let mut ahead = backwards(path);
        let mut reached = PathBuf::new();
        let mut links = 0;
        while let Some(name) = ahead.pop() {
            if name == ".." {
                reached.pop();
            } else if name != "." {
                reached.push(name);
                if let Some(target) = self.target(&reached) {
                    ahead.extend(backwards(target));
                    reached.pop();
                    links += 1;
                }
            }
            if links > MAX_LINKS {
                return None;
            }
        }
        Some(reached)
    }

    /// What `path` points at, if it is a link.
    pub(super) fn target(&mut self, path: &Path) -> Option<&Path> {
        self.0.entry(path.into()).or_insert_with(|| fs::read_link(path).ok()).as_deref()
    }
}

/// The entries below `folder`, nearest first and up to a limit. Follows no link.
pub(super) fn walk(folder: &Path) -> Vec<fs::DirEntry> {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries(folder).take(MAX_WALKED).collect();
    let mut next = 0;
    while let Some(entry) = found.get(next) {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            found.extend(entries(&entry.path()).take(MAX_WALKED - found.len()));
        }
        next += 1;
    }
    found
}

/// Whether the filesystem of `folder` takes several spellings for one name.
pub(super) fn folds_names(folder: &Path) -> bool {
    let inode =
        |path: PathBuf| os::file_id(&fs::symlink_metadata(path).ok()?).map(|(_, inode)| inode);
    let probe = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let other = [name.to_ascii_uppercase(), name.to_ascii_lowercase()]
            .into_iter()
            .find(|other| *other != name)?;
        Some(inode(entry.path())?).map(|own| inode(folder.join(other)) == Some(own))
    };
    // Even where macOS tells cases apart, it does not tell Unicode forms apart.
    cfg!(any(target_os = "macos", windows))
        || fs::read_dir(folder).into_iter().flatten().flatten().find_map(probe).unwrap_or(false)
}
