//! I/O errors in words that help a model recover.

use std::io::{Error, ErrorKind};
use std::path::Path;

use crate::names;

/// The host does not say whether a file that may not be read exists, so neither does this.
pub(crate) fn reading(path: &str, error: &Error) -> String {
    let path = if path.is_empty() { "." } else { path };
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::PermissionDenied => {
            let cure = suggestion(path, error).unwrap_or_else(|| {
                r#"To see every path, call list_files with {"recursive": true}."#.to_owned()
            });
            format!("{path} does not exist or may not be read. {cure}")
        }
        _ if Path::new(path).is_dir() => format!("{path} is a folder. Use list_files."),
        _ => format!("cannot read {path}: {}", error.kind()),
    }
}

/// Other names are not looked for after a refusal, since a listing can make the run private.
pub(crate) fn suggestion(path: &str, error: &Error) -> Option<String> {
    (error.kind() == ErrorKind::NotFound).then(|| names::suggest(path))?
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
