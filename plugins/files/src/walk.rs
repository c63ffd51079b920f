//! Listing folders.

use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::Path;

use paddock_sdk::tool;

use crate::{Result, explain};

const MAX_ENTRIES: usize = 1000;

/// Lists a folder. Folders end in /.
#[tool(read_only)]
pub(crate) fn list_files(
    /// Default: the top folder
    path: Option<String>,
    recursive: Option<bool>,
) -> Result<String> {
    let mut lines: Vec<_> = Walk::new(path.as_deref(), recursive.unwrap_or(false))?
        .take(MAX_ENTRIES + 1)
        .map(|entry| if entry.kind.is_dir() { entry.path + "/" } else { entry.path })
        .collect();
    if lines.is_empty() {
        return Ok("The folder is empty, or nothing in it may be read.".into());
    }
    if let Some(extra) = lines.get_mut(MAX_ENTRIES) {
        *extra = format!("[Stopped at {MAX_ENTRIES}. List a subfolder, or use search_files.]");
    }
    Ok(lines.join("\n"))
}

pub(crate) struct Entry {
    /// In the form that the other tools take.
    pub(crate) path: String,
    pub(crate) kind: FileType,
}

/// What is in a folder, depth first and in order of name; or just the file, if it is one.
///
/// It passes over folders that it may not read, and enters no link, so it cannot go in circles.
pub(crate) struct Walk {
    /// The next entry is the last.
    pending: Vec<Entry>,
    recursive: bool,
}

impl Walk {
    pub(crate) fn new(path: Option<&str>, recursive: bool) -> Result<Self> {
        let path = path.filter(|path| !path.is_empty()).unwrap_or(".");
        let pending = entries(path).or_else(|error| match error.kind() {
            ErrorKind::NotADirectory => {
                Ok(vec![Entry { path: path.into(), kind: fs::metadata(path)?.file_type() }])
            }
            _ => Err(error),
        });
        Ok(Self { pending: pending.map_err(|error| explain::reading(path, &error))?, recursive })
    }
}

impl Iterator for Walk {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        let entry = self.pending.pop()?;
        if self.recursive && entry.kind.is_dir() {
            self.pending.extend(entries(&entry.path).unwrap_or_default());
        }
        Some(entry)
    }
}

/// In reverse order of name.
fn entries(folder: &str) -> io::Result<Vec<Entry>> {
    let prefix = Path::new(folder).strip_prefix(".").unwrap_or(Path::new(folder));
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Ok(kind) = entry.file_type() {
            entries
                .push(Entry { path: prefix.join(entry.file_name()).display().to_string(), kind });
        }
    }
    entries.sort_unstable_by(|a, b| b.path.cmp(&a.path));
    Ok(entries)
}
