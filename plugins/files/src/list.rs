//! Listing folders, and finding files by name.

use paddock_sdk::tool;

use crate::Result;
use crate::disk::Kind;
use crate::walk::{Scope, Walk};

const MAX_ENTRIES: usize = 1000;

/// Lists a folder. Folders end in /.
#[tool(read_only)]
pub(crate) fn list_files(
    /// Default: the top folder
    path: Option<String>,
    recursive: Option<bool>,
    /// Finds files by name, such as *.md
    glob: Option<String>,
    /// Also what .gitignore leaves out
    include_ignored: Option<bool>,
) -> Result<String> {
    let has_glob = glob.as_ref().is_some_and(|glob| !glob.is_empty());
    let recursive = recursive.unwrap_or(has_glob);
    let include_ignored = include_ignored.unwrap_or(false);
    let mut walk = Walk::new(Scope { path, glob, recursive, include_ignored })?;
    let mut lines: Vec<_> = (walk.by_ref().take(MAX_ENTRIES + 1))
        .map(|entry| if entry.kind == Kind::Folder { entry.path + "/" } else { entry.path })
        .collect();
    if lines.is_empty() {
        let nothing = match (has_glob, walk.ignored_hint()) {
            (true, _) => "No name matches the glob.",
            (false, "") => "The folder is empty, or nothing in it may be read.",
            (false, _) => "Nothing to list.",
        };
        return Ok([nothing, walk.ignored_hint()].concat());
    }
    if let Some(extra) = lines.get_mut(MAX_ENTRIES) {
        *extra = format!("[Stopped at {MAX_ENTRIES}. List a subfolder, or use search_files.]");
    }
    Ok(lines.join("\n"))
}
