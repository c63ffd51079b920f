//! Searching names and contents.

use std::fs::File;
use std::io::Read;

use paddock_sdk::tool;

use crate::walk::Walk;
use crate::{BOM, MIB, Result};

const MAX_MATCHES: usize = 100;
const MAX_FILE: usize = 16 * MIB;
/// A file is taken for binary if there is a zero among this many first bytes.
const SAMPLE: usize = 32 * 1024;
/// How many characters of a line are shown.
const EXCERPT: usize = 200;

/// Finds text in the contents and names of files, ignoring case. Gives path:line: text.
/// Use it with one word and no path when you do not know where something is.
#[tool(read_only)]
pub(crate) fn search_files(
    /// Plain text, not a pattern
    query: String,
    /// Default: everywhere
    path: Option<String>,
) -> Result<String> {
    if query.is_empty() || query.contains('\n') {
        return Err("query must be one line of text. To see every file, use list_files.".into());
    }
    let query = fold(&query);
    let mut found = Vec::new();
    let mut buffer = Vec::with_capacity(SAMPLE);
    for entry in Walk::new(path.as_deref(), true)?.filter(|entry| !entry.kind.is_dir()) {
        let path = entry.path;
        if path.rsplit('/').next().is_some_and(|name| fold(name).contains(&query)) {
            found.push(path.clone());
        }
        if (entry.kind.is_file() || entry.kind.is_symlink()) && load(&path, &mut buffer).is_some() {
            search(&path, &String::from_utf8_lossy(&buffer), &query, &mut found);
            if buffer.len() == MAX_FILE {
                found.push(format!("[Searched only the first {} MiB of {path}.]", MAX_FILE / MIB));
            }
        }
        if found.len() > MAX_MATCHES {
            found.truncate(MAX_MATCHES);
            found.push(format!("[Stopped at {MAX_MATCHES} matches. Narrow the query or path.]"));
            break;
        }
    }
    if found.is_empty() {
        let hint =
            if query.trim().contains(' ') { " Search again, for a single word." } else { "" };
        return Ok(format!("No matches in the text files that may be read.{hint}"));
    }
    Ok(found.join("\n"))
}

/// Fills the buffer, unless the file is binary or may not be read.
fn load(path: &str, buffer: &mut Vec<u8>) -> Option<()> {
    buffer.clear();
    let mut file = File::open(path).ok()?.take(SAMPLE as u64);
    file.read_to_end(buffer).ok().filter(|_| !buffer.contains(&0))?;
    if buffer.len() == SAMPLE {
        file.set_limit((MAX_FILE - SAMPLE) as u64);
        file.read_to_end(buffer).ok()?;
    }
    Some(())
}

fn search(path: &str, text: &str, query: &str, found: &mut Vec<String>) {
    let text = text.trim_start_matches(BOM);
    let folded = fold(text);
    // Most files have no match, and one pass is faster than one for each line.
    if !folded.contains(query) {
        return;
    }
    let lines = (1..).zip(text.lines().zip(folded.lines()));
    let matches = lines.filter_map(|(number, (line, folded))| {
        let column = folded[..folded.find(query)?].chars().count();
        Some(format!("{path}:{number}: {}", excerpt(line, column)))
    });
    found.extend(matches.take(MAX_MATCHES + 1));
}

/// Lower case, character for character, so that a column in it is a column in the original.
fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().map(|it| it.to_lowercase().next().unwrap_or(it)).collect()
}

/// The line, or if it is long, the part around a column.
fn excerpt(line: &str, column: usize) -> String {
    let length = line.chars().count();
    let start = column.saturating_sub(EXCERPT / 4).min(length.saturating_sub(EXCERPT));
    let part: String = line.chars().skip(start).take(EXCERPT).collect();
    let mark = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), part.trim(), mark(start + EXCERPT < length))
}
