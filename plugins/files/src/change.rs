//! Writing, moving and deleting whole files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use paddock_sdk::{documents, tool};

use crate::text::{Format, as_utf8};
use crate::{MIB, Result, endings, explain, names, path};

/// How much of a file is read to learn how it was saved.
const SAMPLE: usize = 4 * MIB;

/// Creates a text file and its folders, or replaces the whole file.
/// To update a file that exists, use read_file and then edit_file instead.
#[tool]
pub(crate) fn write_file(path: String, content: String) -> Result<String> {
    let (path, old) = names::attempt(&path, sample)?;
    // If it cannot be read, it is new, or the write itself will tell what is wrong.
    let old = old.unwrap_or_default();
    if documents::is_document(&old) {
        return Err(format!(
            "{path} is a PDF, Office or ZIP file, which plain text would destroy. Choose another \
             name, or delete it first."
        ));
    }
    let text = endings::like(&lossy_text(&old), &content);
    let bytes = Format::of(&old).encode(&text);
    with_parents(&path, || fs::write(&path, &bytes))
        .map_err(|error| explain::changing(&format!("write {path}"), &error))?;
    let note = if content.contains("\r\n") && !text.contains("\r\n") {
        " It keeps its line endings, which are not CRLF. To change them, delete it first."
    } else {
        ""
    };
    Ok(format!("Wrote {} bytes to {path}.{note}", bytes.len()))
}

/// Moves or renames a file or folder. Never overwrites.
#[tool]
pub(crate) fn move_file(
    from: String,
    /// The whole new path
    to: String,
) -> Result<String> {
    let inspect = |path: &str| fs::symlink_metadata(path);
    let (from, source) = names::attempt(&from, inspect)?;
    source.map_err(|error| explain::reading(&from, &error))?;
    let (to, taken) = match names::attempt(&to, inspect)? {
        // A name may be changed to another Unicode form of itself.
        (twin, _) if twin != to && twin == path::clean(&from) => {
            let to = path::join(path::split(&twin).0, path::split(&path::clean(&to)).1);
            let taken = inspect(&to);
            (to, taken)
        }
        other => other,
    };
    match taken {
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
    let (path, removed) = names::attempt(&path, remove)?;
    removed.map_err(|error| {
        let problem = explain::changing(&format!("delete {path}"), &error);
        explain::suggestion(&path, &error).map_or(problem.clone(), |it| format!("{problem} {it}"))
    })?;
    Ok(format!("Deleted {path}."))
}

fn remove(path: &str) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|error| if Path::new(path).is_dir() { fs::remove_dir(path) } else { Err(error) })
}

/// The start of a file. It is opened for writing too, so that the host first judges the write.
fn sample(path: &str) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::options()
        .read(true)
        .write(true)
        .open(path)?
        .take(SAMPLE as u64)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Enough to tell the line endings in any encoding. A binary file has none.
fn lossy_text(bytes: &[u8]) -> String {
    let mut text = Vec::new();
    match as_utf8(bytes).read_to_end(&mut text) {
        Ok(_) if !text.contains(&0) => String::from_utf8_lossy(&text).into_owned(),
        _ => String::new(),
    }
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
