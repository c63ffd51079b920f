//! Editing a text file.

use std::fs;
use std::io::Read;

use paddock_sdk::{documents, tool};

use crate::replace::{Edit, Replaced};
use crate::text::{Format, not_text};
use crate::{MIB, Result, disk, explain, names};

const MAX_FILE: usize = 16 * MIB;

/// Replaces one passage of a text file.
/// Call read_file first.
#[tool]
pub(crate) fn edit_file(
    path: String,
    /// Must occur exactly once, unless replace_all
    old_text: Option<String>,
    new_text: Option<String>,
    replace_all: Option<bool>,
    /// For several passages at once
    edits: Option<Vec<Edit>>,
) -> Result<String> {
    let (mut edits, replace_all) = (edits.unwrap_or_default(), replace_all.unwrap_or(false));
    // Some models fill in every parameter, with empty text for those that they do not need.
    let is_unused = [&old_text, &new_text].iter().all(|it| it.as_deref().is_none_or(str::is_empty));
    match old_text.zip(new_text) {
        _ if is_unused && !edits.is_empty() => {}
        Some((old_text, new_text)) => edits.insert(0, Edit { old_text, new_text, replace_all }),
        None => return Err("give both old_text and new_text, or a list of them in edits.".into()),
    }
    edits.iter_mut().for_each(|edit| edit.replace_all |= replace_all);

    let (path, format, mut text) = load(&path)?;
    let mut done = Vec::new();
    for (number, edit) in (1..).zip(&edits) {
        done.push(edit.apply(&mut text).map_err(|problem| match edits.len() {
            1 => format!("{path} is unchanged: {problem}"),
            all => format!("{path} is unchanged, as edit {number} of {all} failed: {problem}"),
        })?);
    }
    fs::write(&path, format.encode(&text))
        .map_err(|error| explain::changing(&format!("edit {path}"), &error))?;
    Ok(format!("Edited {path} {}.", done.iter().map(place).collect::<Vec<_>>().join(", then ")))
}

/// The file's path as it is spelled on disk, its format and its text.
fn load(path: &str) -> Result<(String, Format, String)> {
    let (path, file) = names::attempt(path, disk::open)?;
    let mut bytes = Vec::new();
    file.and_then(|file| file.take(MAX_FILE as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| explain::reading(&path, &error))?;
    if documents::is_document(&bytes) {
        return Err(format!(
            "{path} is a PDF, Office or ZIP file, and only plain text can be edited. Write the \
             changed text to a new file instead."
        ));
    }
    if bytes.len() > MAX_FILE {
        return Err(format!("{path} is over {} MiB, too large to edit.", MAX_FILE / MIB));
    }
    let format = Format::of(&bytes);
    let text = format.decode(&bytes).ok_or_else(|| not_text(&path))?;
    Ok((path, format, text))
}

fn place(Replaced { first_line, count }: &Replaced) -> String {
    match count {
        1 => format!("at line {first_line}"),
        _ => format!("in {count} places, the first at line {first_line}"),
    }
}
