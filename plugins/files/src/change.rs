//! Writing, moving and deleting whole files.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use paddock_sdk::tool;

use crate::{Result, explain};

/// Creates a text file and its folders, or replaces the whole file.
/// To update a file that exists, use read_file and then edit_file instead.
#[tool]
pub(crate) fn write_file(path: String, content: String) -> Result<String> {
    with_parents(&path, || fs::write(&path, &content))
        .map_err(|error| explain::changing(&format!("write {path}"), &error))?;
    Ok(format!("Wrote {} bytes to {path}.", content.len()))
}

/// Moves or renames a file or folder. Never overwrites.
#[tool]
pub(crate) fn move_file(
    from: String,
    /// The whole new path
    to: String,
) -> Result<String> {
    fs::symlink_metadata(&from).map_err(|error| explain::reading(&from, &error))?;
    match fs::symlink_metadata(&to) {
        Ok(taken) if taken.is_dir() => {
            Err(format!("{to} is a folder. Give the whole new path, with the name at its end."))
        }
        Ok(_) => Err(format!("{to} already exists. Choose another name, or delete it first.")),
        Err(_) => match with_parents(&to, || fs::rename(&from, &to)) {
            Ok(()) => Ok(format!("Moved {from} to {to}.")),
            Err(error) => Err(explain::changing(&format!("move {from} to {to}"), &error)),
        },
    }
}

/// Deletes a file or an empty folder.
#[tool]
pub(crate) fn delete_file(path: String) -> Result<String> {
    fs::remove_file(&path)
        .or_else(|error| if Path::new(&path).is_dir() { fs::remove_dir(&path) } else { Err(error) })
        .map_err(|error| explain::changing(&format!("delete {path}"), &error))?;
    Ok(format!("Deleted {path}."))
}

/// Makes folders only once they prove to be missing, as a grant may cover just the file.
fn with_parents(path: &str, create: impl Fn() -> io::Result<()>) -> io::Result<()> {
    match (create(), Path::new(path).parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(parent).and_then(|()| create())
        }
        (result, _) => result,
    }
}
