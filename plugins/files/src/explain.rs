//! I/O errors in words that help a model recover.

use std::io::{Error, ErrorKind};
use std::path::Path;

/// The host does not say whether a file that may not be read exists, so neither does this.
pub(crate) fn reading(path: &str, error: &Error) -> String {
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::PermissionDenied => {
            format!(
                "{path} does not exist or may not be read. To see every path, call list_files \
                 with {{\"recursive\": true}}."
            )
        }
        _ if Path::new(path).is_dir() => format!("{path} is a folder. Use list_files."),
        _ => format!("cannot read {path}: {}", error.kind()),
    }
}

pub(crate) fn changing(action: &str, error: &Error) -> String {
    let reason = match kind(error) {
        ErrorKind::NotFound => "it does not exist or may not be changed",
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => "that is not allowed",
        ErrorKind::IsADirectory => "it is a folder",
        ErrorKind::NotADirectory => "part of the path is a file, not a folder",
        ErrorKind::DirectoryNotEmpty => "the folder is not empty. Delete its files first",
        ErrorKind::QuotaExceeded | ErrorKind::StorageFull | ErrorKind::FileTooLarge => {
            "that is more than one call may write"
        }
        _ => return format!("cannot {action}: {error}"),
    };
    format!("cannot {action}: {reason}.")
}

/// On WASI, `std` gives `ENOTEMPTY` no kind.
fn kind(error: &Error) -> ErrorKind {
    match error.raw_os_error() {
        Some(55) if cfg!(target_os = "wasi") => ErrorKind::DirectoryNotEmpty,
        _ => error.kind(),
    }
}
