//! The operations on the host's files that take more than one call to `std`.

use std::fs::{self, File};
use std::io::{Error, ErrorKind, Read, Result};
use std::path::Path;
use std::time::SystemTime;

use bashkit::{DirEntry, FileType, Metadata};

use crate::programs::Programs;
use crate::script;

/// How much of a file is read to find its `#!` line.
const MAX_FIRST_LINE: u64 = 256;

/// The metadata of something of which only the type is known.
pub(super) fn bare(file_type: FileType) -> Metadata {
    let mode = if file_type.is_dir() { 0o755 } else { 0o644 };
    let never = SystemTime::UNIX_EPOCH;
    Metadata { file_type, size: 0, mode, modified: never, created: never }
}

/// Does not follow a link at the end of `path`: bashkit does that itself.
pub(super) fn stat(path: &Path, programs: &Programs) -> Result<Metadata> {
    let found = fs::symlink_metadata(path)?;
    let modified = found.modified().unwrap_or(SystemTime::UNIX_EPOCH);
    let bare = bare(file_type(found.file_type()));
    let mode = if found.is_file() && is_executable(path, programs) { 0o755 } else { bare.mode };
    Ok(Metadata { size: found.len(), mode, modified, created: modified, ..bare })
}

/// WASI reports a read of a folder as a bad descriptor, which would puzzle a reader.
pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut content: Vec<u8> = Vec::new();
    match file.read_to_end(&mut content) {
        Ok(_) => Ok(content),
        Err(_) if path.is_dir() => Err(Error::new(ErrorKind::IsADirectory, "is a directory")),
        Err(error) => Err(error),
    }
}

/// The entries of a folder by name, with only their types.
pub(super) fn list(folder: &Path) -> Result<Vec<DirEntry>> {
    let mut entries: Vec<DirEntry> = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        entries.push(DirEntry { name, metadata: bare(file_type(entry.file_type()?)) });
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

pub(super) fn remove(path: &Path, recursive: bool) -> Result<()> {
    if !fs::symlink_metadata(path)?.is_dir() {
        return fs::remove_file(path);
    }
    if recursive {
        for entry in list(path)? {
            remove(&path.join(entry.name), true)?;
        }
    }
    fs::remove_dir(path)
}

fn file_type(found: fs::FileType) -> FileType {
    if found.is_dir() {
        FileType::Directory
    } else if found.is_symlink() {
        FileType::Symlink
    } else {
        FileType::File
    }
}

fn is_executable(path: &Path, programs: &Programs) -> bool {
    let mut start: Vec<u8> = Vec::new();
    script::may_be_script(path)
        && File::open(path)
            .and_then(|file| file.take(MAX_FIRST_LINE).read_to_end(&mut start))
            .is_ok()
        && script::can_run(path, &String::from_utf8_lossy(&start), |interpreter| {
            programs.commands().any(|command| command == interpreter)
        })
}
