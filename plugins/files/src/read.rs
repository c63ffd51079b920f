//! Reading text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use paddock_sdk::tool;

use crate::{MIB, Result, explain};

/// The host cuts a longer result by default.
const MAX_RESULT: usize = MIB;

/// Reads a text file, or some of its lines.
#[tool(read_only)]
pub(crate) fn read_file(
    /// Such as notes/a.md
    path: String,
    /// Counted from 1
    start_line: Option<u32>,
    end_line: Option<u32>,
) -> Result<String> {
    let bytes = match (start_line, end_line) {
        (None, None) => head(&path, MAX_RESULT + 1)?,
        (start, end) => lines(&path, start.unwrap_or(1).max(1), end.unwrap_or(u32::MAX))?,
    };
    if bytes.len() > MAX_RESULT && !bytes.contains(&0) {
        return Err(format!(
            "that is more than {} MiB of {path}. Ask for fewer lines with start_line and \
             end_line, or use search_files.",
            MAX_RESULT / MIB
        ));
    }
    text(&path, bytes)
}

/// At most the first `limit` bytes of a file.
pub(crate) fn head(path: &str, limit: usize) -> Result<Vec<u8>> {
    // Each read is a call to the host, and with no room to start with there would be many.
    let mut bytes = Vec::with_capacity(16 * 1024);
    File::open(path)
        .and_then(|file| file.take(limit as u64).read_to_end(&mut bytes))
        .map_err(|error| explain::reading(path, &error))?;
    Ok(bytes)
}

pub(crate) fn text(path: &str, bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(|| {
        format!(
            "{path} is not UTF-8 text. It is binary, or it is in another encoding (such as UTF-16 \
             or GBK) and must be saved as UTF-8 first."
        )
    })
}

/// Streams past the earlier lines, so the file may be of any size.
fn lines(path: &str, start: u32, end: u32) -> Result<Vec<u8>> {
    if end < start {
        return Err(format!("end_line {end} comes before start_line {start}."));
    }
    let failed = |error: io::Error| explain::reading(path, &error);
    let mut file = BufReader::with_capacity(64 * 1024, File::open(path).map_err(failed)?);
    let mut skipped = 0;
    while skipped + 1 < start && file.skip_until(b'\n').map_err(failed)? > 0 {
        skipped += 1;
    }

    let mut file = file.take(MAX_RESULT as u64 + 1);
    let mut bytes = Vec::new();
    for _ in start..=end {
        if file.read_until(b'\n', &mut bytes).map_err(failed)? == 0 {
            break;
        }
    }
    if bytes.is_empty() && start > 1 {
        return Err(format!("{path} ends at line {skipped}."));
    }
    Ok(bytes)
}
