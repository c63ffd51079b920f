//! Gives a long text one part at a time.

use crate::readable::{Kind, Text};

const PART_CHARS: usize = 50_000;
/// Text that was not converted comes whole up to here, just under the default `limits.output_kb`.
const MAX_WHOLE_BYTES: usize = 1_000_000;

/// The part that begins at the character `start`, with a last line that says how to read on.
pub(crate) fn part(Text { body, kind }: &Text, start: usize) -> Result<String, String> {
    let whole = if matches!(kind, Kind::Converted { .. }) { PART_CHARS } else { MAX_WHOLE_BYTES };
    if start == 0 && body.len() <= whole {
        return Ok(body.clone());
    }
    let total = body.chars().count();
    let Some(rest) = byte_offset(body, start).map(|at| &body[at..]) else {
        return Err(format!("the text has {total} characters, so `start` must be less than that"));
    };
    let Some(longest) = byte_offset(rest, PART_CHARS).map(|at| &rest[..at]) else {
        return Ok(rest.to_owned());
    };
    let late_break = |gap: &str| {
        longest.rfind(gap).map(|at| at + gap.len()).filter(|&end| end > longest.len() / 10 * 9)
    };
    let part =
        &longest[..["\n\n", "\n", " "].into_iter().find_map(late_break).unwrap_or(longest.len())];
    let next = start + part.chars().count();
    Ok(format!(
        "{part}\n[Cut at character {next} of {total}. \
         To read on, repeat this fetch_url call with start: {next}]"
    ))
}

fn byte_offset(text: &str, character: usize) -> Option<usize> {
    text.char_indices().nth(character).map(|(at, _)| at)
}
