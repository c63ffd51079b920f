//! What `wasi.rs` offers, through `std`.

use std::fs;
pub(crate) use std::fs::File;
use std::io;

use super::Kind;

pub(crate) fn open(path: &str) -> io::Result<File> {
    File::open(path)
}

pub(crate) fn list(folder: &str) -> io::Result<Vec<(String, Kind)>> {
    let describe = |entry: fs::DirEntry| {
        let kind = match entry.file_type()? {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Folder,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::Special,
        };
        Ok((entry.file_name().to_string_lossy().into_owned(), kind))
    };
    fs::read_dir(if folder.is_empty() { "." } else { folder })?.map(|it| describe(it?)).collect()
}
