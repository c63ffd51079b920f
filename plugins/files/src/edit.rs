//! Replacing one passage and leaving every other byte as it was.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;

use paddock_sdk::tool;

use crate::{BOM, MIB, Result, explain, read};

const MAX_FILE: usize = 16 * MIB;
/// How many lines are shown after a miss, and how many characters of each.
const SHOWN: (usize, usize) = (12, 300);

/// Replaces one passage of a text file.
/// Call read_file first.
#[tool]
pub(crate) fn edit_file(
    path: String,
    /// Must occur exactly once
    old_text: String,
    new_text: String,
) -> Result<String> {
    let bytes = read::head(&path, MAX_FILE + 1)?;
    if bytes.len() > MAX_FILE {
        return Err(format!("{path} is over {} MiB, too large to edit.", MAX_FILE / MIB));
    }
    let mut text = read::text(&path, bytes)?;
    let line = replace(&mut text, &old_text, &new_text)
        .map_err(|problem| format!("{path} is unchanged: {problem}"))?;
    fs::write(&path, text).map_err(|error| explain::changing(&format!("edit {path}"), &error))?;
    Ok(format!("Edited {path} at line {line}."))
}

/// Matches whatever the line endings on either side, and gives the number of the line.
fn replace(text: &mut String, old: &str, new: &str) -> Result<usize> {
    let [old, new] = [old, new].map(|it| it.trim_start_matches(BOM).replace("\r\n", "\n"));
    if old.is_empty() {
        return Err("old_text is empty. To replace everything, use write_file.".into());
    }
    let plain = text.replace("\r\n", "\n");
    let line = |at: usize| plain[..at].matches('\n').count() + 1;
    let (first, last) = plain.find(&old).zip(plain.rfind(&old)).ok_or_else(|| {
        format!(
            "old_text was not found. Call edit_file again, with old_text copied exactly from the \
             file. {}",
            nearest(&plain, &old)
        )
    })?;
    if first != last {
        return Err(format!(
            "old_text occurs more than once, first at line {} and last at line {}. Include more \
             of the text around it.",
            line(first),
            line(last)
        ));
    }

    let (start, end) = (with_returns(text, first), with_returns(text, first + old.len()));
    text.replace_range(start..end, &new.replace('\n', line_ending(text, start)));
    Ok(line(first))
}

/// The part of `text` around the first line that shares the most words with `sought`.
fn nearest(text: &str, sought: &str) -> String {
    let (count, width) = SHOWN;
    let (sought, lines) = (words(sought), text.lines().count());
    let shared = text.lines().map(|line| words(line).intersection(&sought).count());
    let best = shared.zip(0..).min_by_key(|(shared, _)| Reverse(*shared)).map_or(0, |(_, at)| at);
    let start = usize::saturating_sub(best, count / 3).min(lines.saturating_sub(count));
    let shown = text.lines().skip(start).take(count).map(|line| format!("\n{line:.width$}"));
    let shown: String = shown.collect();
    match lines {
        0 => "It is empty.".to_owned(),
        _ if lines <= count => format!("It now reads:{shown}"),
        _ => format!("Lines {} to {} of its {lines} read:{shown}", start + 1, start + count),
    }
}

fn words(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// Turns an offset into `text` without its CRLFs' carriage returns into one with them.
fn with_returns(text: &str, plain_offset: usize) -> usize {
    text.match_indices("\r\n")
        .fold(plain_offset, |offset, (at, _)| offset + usize::from(at < offset))
}

/// That of the line at an offset, or of the one before if it has none.
fn line_ending(text: &str, at: usize) -> &'static str {
    let end = text[at..].find('\n').map(|ahead| at + ahead).or_else(|| text.rfind('\n'));
    if end.is_some_and(|end| text[..end].ends_with('\r')) { "\r\n" } else { "\n" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_endings_and_the_bom_survive() {
        for (before, old, new, after) in [
            ("a\nb\nc\n", "b", "x\r\ny", "a\nx\ny\nc\n"),
            ("a\r\nb\r\nc\r\n", "b\nc", "x\ny", "a\r\nx\r\ny\r\n"),
            ("a\r\nb\r\nc\r\n", "\r\nb\r\n", "\n", "a\r\nc\r\n"),
            ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
            ("a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"),
            ("\u{feff}你好\r\n世界", "你好\n世", "世", "\u{feff}世界"),
            ("\u{feff}a\n", "\u{feff}a", "b", "\u{feff}b\n"),
            ("\u{feff}a\n", "a", "\u{feff}b", "\u{feff}b\n"),
        ] {
            let mut text = before.to_owned();
            replace(&mut text, old, new).unwrap();
            assert_eq!(text, after, "{before:?}");
        }
    }

    #[test]
    fn a_miss_shows_the_lines_that_were_likely_meant() {
        let long: String = (1..=100).map(|n| format!("line {n} of many\n")).collect();
        assert!(
            nearest(&long, "line 50 off many")
                .starts_with("Lines 46 to 57 of its 100 read:\nline 46")
        );
        assert!(nearest(&long, "100").ends_with("line 100 of many"));
        assert_eq!(nearest("a\nb\n", "c"), "It now reads:\na\nb");
        assert_eq!(nearest("", "c"), "It is empty.");
    }

    #[test]
    fn only_a_unique_match_is_replaced() {
        for (before, old, problem) in [
            ("a\nb\na\n", "a", "first at line 1 and last at line 3"),
            ("aaa", "aa", "more than once"),
            ("a\nb a\r\nb", "a\nb", "more than once"),
            ("a", "b", "not found"),
            ("a", "", "empty"),
        ] {
            let mut text = before.to_owned();
            assert!(replace(&mut text, old, "x").unwrap_err().contains(problem), "{before:?}");
            assert_eq!(text, before);
        }
    }
}
