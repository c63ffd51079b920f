//! Listing and reading through `wasi:filesystem`.

use std::io::{self, ErrorKind, Read};
use std::sync::LazyLock;

use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorType, ErrorCode, OpenFlags, PathFlags,
};

use super::Kind;

/// The top folder. A plugin with no grant has none.
static TOP: LazyLock<Option<Descriptor>> = LazyLock::new(|| {
    preopens::get_directories().into_iter().find(|(_, name)| name == "/").map(|(top, _)| top)
});

/// A file that is open for reading.
pub(crate) struct File {
    descriptor: Descriptor,
    offset: u64,
    ended: bool,
}

impl Read for File {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ended {
            return Ok(0);
        }
        let (bytes, ended) =
            self.descriptor.read(buffer.len() as u64, self.offset).map_err(to_io)?;
        self.offset += bytes.len() as u64;
        self.ended = ended;
        bytes.as_slice().read(buffer)
    }
}

pub(crate) fn open(path: &str) -> io::Result<File> {
    Ok(File { descriptor: open_at(path, OpenFlags::empty())?, offset: 0, ended: false })
}

/// The names in a folder, in any order.
pub(crate) fn list(folder: &str) -> io::Result<Vec<(String, Kind)>> {
    let folder = open_at(folder, OpenFlags::DIRECTORY)?;
    let stream = folder.read_directory().map_err(to_io)?;
    let mut entries = Vec::new();
    while let Some(entry) = stream.read_directory_entry().map_err(to_io)? {
        let kind = match entry.type_ {
            DescriptorType::RegularFile => Kind::File,
            DescriptorType::Directory => Kind::Folder,
            DescriptorType::SymbolicLink => Kind::Link,
            _ => Kind::Special,
        };
        entries.push((entry.name, kind));
    }
    Ok(entries)
}

fn open_at(path: &str, flags: OpenFlags) -> io::Result<Descriptor> {
    let top = TOP.as_ref().ok_or(ErrorKind::NotFound)?;
    top.open_at(PathFlags::SYMLINK_FOLLOW, relative(path), flags, DescriptorFlags::READ)
        .map_err(to_io)
}

/// What `std` would send to the host for `path`, so that both reach the same file.
fn relative(path: &str) -> &str {
    Some(path.trim_start_matches('/')).filter(|path| !path.is_empty()).unwrap_or(".")
}

fn to_io(code: ErrorCode) -> io::Error {
    match code {
        ErrorCode::NoEntry => ErrorKind::NotFound.into(),
        ErrorCode::Access | ErrorCode::NotPermitted => ErrorKind::PermissionDenied.into(),
        ErrorCode::NotDirectory => ErrorKind::NotADirectory.into(),
        ErrorCode::IsDirectory => ErrorKind::IsADirectory.into(),
        ErrorCode::NameTooLong => ErrorKind::InvalidFilename.into(),
        ErrorCode::Quota => ErrorKind::QuotaExceeded.into(),
        _ => io::Error::other(code.name()),
    }
}
