//! Keeps a note's inline data away from the model, without losing it when the model edits the note.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{Result, inline_data};

const PREFIX: &str = "data:omitted-";
const DIGITS: usize = 12;

/// `text` with a short placeholder for each piece of inline data.
pub(crate) fn omit(text: &str) -> String {
    inline_data::replace(text, placeholder)
}

/// `content` with the data from `note` in place of each placeholder.
pub(crate) fn restore(content: &str, note: &str) -> Result<String> {
    let mut known = HashMap::new();
    inline_data::replace(note, |data| {
        known.insert(placeholder(data), data);
        String::new()
    });
    let (mut restored, mut copied) = (String::new(), 0);
    for (at, _) in content.match_indices(PREFIX) {
        let is_placeholder =
            |it: &&str| it[PREFIX.len()..].bytes().all(|it| it.is_ascii_hexdigit());
        let Some(found) = content.get(at..at + PREFIX.len() + DIGITS).filter(is_placeholder) else {
            continue;
        };
        // A last digit can also be the first letter of a prefix that follows.
        let Some(before) = content.get(copied..at) else { continue };
        restored += before;
        restored += match known.get(found) {
            Some(data) => data,
            None if note.contains(found) => found,
            None => {
                return Err(format!(
                    "{found} stands for data that is not in this note. Leave it out, or link to \
                     the note that has it."
                ));
            }
        };
        copied = at + found.len();
    }
    Ok(restored + &content[copied..])
}

fn placeholder(data: &str) -> String {
    let mut hasher = DefaultHasher::new();
    data.hash(&mut hasher);
    format!("{PREFIX}{:0DIGITS$x}", hasher.finish() >> (64 - 4 * DIGITS))
}
