//! Which of a program's writes stay in its cache: those that git would ignore.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use paddock_policy::GuestPath;

use crate::files::Files;

/// How much of a `.gitignore` is read.
const MAX_BYTES: u64 = 256 << 10;

/// The `.gitignore` files as the call found them before the program ran.
#[derive(Default)]
pub(super) struct IgnoreRules(HashMap<GuestPath, Gitignore>);

impl IgnoreRules {
    /// Whether `path` is ignored, given that no folder above it is. It lies at `host`.
    pub(super) fn ignore(
        &mut self,
        files: &mut Files,
        path: &GuestPath,
        host: &Path,
        is_folder: bool,
    ) -> bool {
        let nearest = std::iter::successors(path.parent(), GuestPath::parent).find_map(|folder| {
            let rest = path.below(&folder)?;
            let rules = self.0.entry(folder).or_insert_with_key(|folder| read(files, folder));
            let found = rules.matched(rest, is_folder);
            (!found.is_none()).then(|| found.is_ignore())
        });
        nearest.unwrap_or_else(|| is_folder && ignores_itself(host) && !files.has_folder(path))
    }
}

fn read(files: &mut Files, folder: &GuestPath) -> Gitignore {
    let file = folder.join(".gitignore").ok().and_then(|path| files.exported(&path));
    let bytes = file.and_then(|file| file.read(MAX_BYTES).ok()).unwrap_or_default();
    let mut rules = GitignoreBuilder::new(".");
    for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
        // Git passes over a line that it cannot use, too.
        let _ = rules.add_line(None, line);
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Whether a new folder says that it is a cache, as those of cargo, pytest and venv do.
fn ignores_itself(folder: &Path) -> bool {
    let small = |name: &str| {
        let path = folder.join(name);
        let meta = fs::symlink_metadata(&path).ok()?;
        (meta.is_file() && meta.len() <= MAX_BYTES).then(|| fs::read_to_string(path).ok())?
    };
    small("CACHEDIR.TAG").is_some()
        || small(".gitignore").is_some_and(|text| text.lines().any(|line| line == "*"))
}
