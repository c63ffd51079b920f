//! The standard `notes` plugin.
//!
//! It checks no permissions: the host decides what it sees and whether its changes land.

mod inline_data;
mod lookup;
mod note;
mod omitted;
mod outline;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use paddock_sdk::{knowledge, tool};

use crate::note::Note;

paddock_sdk::plugin! {
    tools: [search_notes, read_note, create_note, update_note, archive_note],
    wants: [knowledge(), read("notes/**"), write("notes/**")],
}

const ARCHIVE: &str = "archive";

/// Errors are written for the model: what went wrong, and what to try instead.
type Result<T> = std::result::Result<T, String>;

/// Finds sections of notes by words, dates or file names.
#[tool(read_only)]
fn search_notes(query: String, limit: Option<u8>) -> Result<String> {
    let passages = knowledge::search(&query, limit.unwrap_or(5).max(1).into())?;
    if passages.is_empty() {
        return Ok("No note matches. Try other words, or another language.".into());
    }
    let show = |knowledge::Passage { path, heading, text, modified }| {
        let day = modified.split('T').next().unwrap_or_default();
        let mark = if heading.is_empty() { "" } else { " # " };
        format!("[{path}{mark}{heading}] (edited {day})\n{text}")
    };
    Ok(passages.into_iter().map(show).collect::<Vec<_>>().join("\n\n"))
}

/// Reads a note, or the section under one heading.
#[tool(read_only)]
fn read_note(path: String, heading: Option<String>) -> Result<String> {
    Ok(omitted::omit(Note::read(&path)?.part(heading.as_deref())?))
}

/// Creates a Markdown note. Never overwrites.
#[tool]
fn create_note(
    /// Such as notes/plan.md
    path: String,
    content: String,
) -> Result<String> {
    let is_text = |ending| path.to_lowercase().ends_with(ending);
    if ![".md", ".markdown", ".txt"].into_iter().any(is_text) {
        return Err(format!("no search would find {path}. End its name with .md."));
    }
    if Path::new(&path).exists() {
        return Err(format!("{path} already exists. Choose another name, or use update_note."));
    }
    let content = omitted::restore(&content, "")?;
    with_folder(Path::new(&path), || fs::write(&path, format!("{}\n", content.trim_end())))?;
    Ok(format!("Created {path}."))
}

/// Replaces the text under a heading, or the whole note.
/// To add to a note and keep its text, set append to true.
#[tool]
fn update_note(
    path: String,
    heading: Option<String>,
    content: String,
    /// Add to the end instead
    append: Option<bool>,
) -> Result<String> {
    let text = Note::read(&path)?.updated(heading.as_deref(), &content, append == Some(true))
        .map_err(|problem| format!("{problem}\nNothing is changed yet. Call update_note again; to add to the end, set append to true."))?;
    with_folder(Path::new(&path), || fs::write(&path, &text))?;
    Ok(format!("Updated {path}."))
}

/// Moves a note to the archive folder.
#[tool]
fn archive_note(path: String) -> Result<String> {
    if !Path::new(&path).is_file() {
        return Err(note::missing(&path));
    }
    let target = archived(&path)?;
    if target.exists() {
        return Err(format!("{} already exists, so {path} stays.", target.display()));
    }
    with_folder(&target, || fs::rename(&path, &target))?;
    Ok(format!("Moved {path} to {}.", target.display()))
}

/// `notes/june/a.md` goes to `notes/archive/june/a.md`, where the same grant is likely to hold.
fn archived(path: &str) -> Result<PathBuf> {
    let mut names = Vec::new();
    for component in Path::new(path).components() {
        match component {
            Component::Normal(name) => names.push(name),
            Component::ParentDir => drop(names.pop()),
            _ => {}
        }
    }
    if names.iter().take(2).any(|name| *name == ARCHIVE) {
        return Err(format!("{path} is in the archive already."));
    }
    names.insert(usize::from(names.len() > 1), ARCHIVE.as_ref());
    Ok(names.iter().collect())
}

/// Makes the folder only once it proves to be missing, as a grant may cover just the file.
fn with_folder(path: &Path, write: impl Fn() -> io::Result<()>) -> Result<()> {
    let written = write().or_else(|error| match path.parent() {
        Some(folder) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| write())
        }
        _ => Err(error),
    });
    written.map_err(|error| format!("cannot write {}: {}.", path.display(), error.kind()))
}
