//! Reading a text file or a document.

use std::fs;
use std::io::{BufReader, Read};

use paddock_sdk::{documents, tool};
use serde_json::Value;

use crate::page::{Page, Position, Selection};
use crate::text::{as_utf8, not_text};
use crate::{KIB, MIB, Result, disk, explain, names};

/// Each read is a call to the host, so they are made large.
const BUFFER: usize = 256 * KIB;
/// This much is read first. For a file that ends within it, clearing a large buffer would take
/// longer than the rest of the call.
const SAMPLE: usize = 16 * KIB;

/// Reads a text, PDF, Word or Excel file, or some of its lines.
#[tool(read_only)]
pub(crate) fn read_file(
    /// Such as notes/a.md
    path: String,
    /// Counted from 1
    start_line: Option<u32>,
    end_line: Option<u32>,
    line_numbers: Option<bool>,
    /// To read on where a result was cut
    start_byte: Option<u64>,
) -> Result<String> {
    let selection = Selection {
        start_line: start_line.unwrap_or(1).max(1).into(),
        end_line: end_line.map_or(u64::MAX, u64::from),
        start_byte,
        line_numbers: line_numbers.unwrap_or(false),
    };
    if let Selection { start_line: start, end_line: end, .. } = selection
        && end < start
    {
        return Err(format!("end_line {end} comes before start_line {start}."));
    }

    let (path, file) = names::attempt(&path, disk::open)?;
    let failed = |error| explain::reading(&path, &error);
    let (mut file, mut sample) = (file.map_err(failed)?, Vec::with_capacity(SAMPLE));
    file.by_ref().take(SAMPLE as u64).read_to_end(&mut sample).map_err(failed)?;
    let capacity = if sample.len() < SAMPLE { SAMPLE } else { BUFFER };
    let file = BufReader::with_capacity(capacity, sample.as_slice().chain(file));
    let page = if documents::is_document(&sample) {
        selection.page(&mut document_text(&path, file)?.as_bytes())
    } else {
        selection.page(&mut BufReader::with_capacity(capacity, as_utf8(file)))
    };
    match page.map_err(failed)? {
        Page::Last(text) => Ok(text),
        Page::Cut(text, rest) => Ok(text + &how_to_read_on(&path, &selection, rest)),
        Page::PastEnd(Position { byte, line, is_line_start }) => {
            let lines = line - u64::from(is_line_start);
            Err(format!("{path} ends at line {lines}, after {byte} bytes."))
        }
        Page::NotText => Err(not_text(&path)),
    }
}

fn document_text(path: &str, file: impl Read) -> Result<String> {
    let failed = |error| explain::reading(path, &error);
    let size = fs::metadata(path).map_err(failed)?.len();
    if size > documents::MAX_BYTES as u64 {
        let most = documents::MAX_BYTES / MIB;
        return Err(format!("cannot read {path}: it is a document of over {most} MiB; split it."));
    }
    // A buffer that doubles as it fills would not fit in the plugin's memory.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(size).read_to_end(&mut bytes).map_err(failed)?;
    documents::text(&bytes).map_err(|problem| format!("cannot read {path}: {problem}"))
}

/// A line break and a note. They come last, where a cut to fit the model's context spares them.
fn how_to_read_on(path: &str, selection: &Selection, rest: Position) -> String {
    let mut arguments = format!(r#""path": {}, "start_byte": {}"#, Value::from(path), rest.byte);
    if selection.end_line != u64::MAX {
        arguments += &format!(r#", "end_line": {}"#, selection.end_line);
    }
    if selection.line_numbers {
        arguments += r#", "line_numbers": true"#;
    }
    let place = if rest.is_line_start { "before" } else { "inside" };
    format!("\n[Cut {place} line {}. To read on, call read_file with {{{arguments}}}]", rest.line)
}
