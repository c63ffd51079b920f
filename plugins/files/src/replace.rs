//! Replacing passages, and leaving every other byte as it was.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::nearest::nearest;
use crate::{BOM, MIB, Result, endings};

/// The size past which replacing stops, well before the plugin's memory runs out.
const MAX_TEXT: usize = 24 * MIB;

// A doc comment here would become part of the schema, which every request pays for.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Edit {
    pub(crate) old_text: String,
    pub(crate) new_text: String,
    #[serde(default)]
    pub(crate) replace_all: bool,
}

/// What an edit did.
pub(crate) struct Replaced {
    pub(crate) first_line: usize,
    pub(crate) count: usize,
}

impl Edit {
    /// Matches whatever the line endings on either side. After an error, `text` is unchanged.
    pub(crate) fn apply(&self, text: &mut String) -> Result<Replaced> {
        let [old, new] =
            [&self.old_text, &self.new_text].map(|it| endings::plain(it.trim_start_matches(BOM)));
        if old.is_empty() {
            return Err("old_text is empty. To replace everything, use write_file.".into());
        }
        let plain = endings::plain(text);
        let line = |at: usize| plain[..at].matches('\n').count() + 1;
        let (first, last) = plain.find(&old).zip(plain.rfind(&old)).ok_or_else(|| {
            format!(
                "old_text was not found. Call edit_file again, with old_text copied exactly from \
                 the file. {}",
                nearest(&plain, &old)
            )
        })?;
        if first != last && !self.replace_all {
            return Err(format!(
                "old_text occurs more than once, first at line {} and last at line {}. Include \
                 more of the text around it, or set replace_all to true.",
                line(first),
                line(last)
            ));
        }
        let count = plain.matches(&old).count();
        if count.saturating_mul(new.len().saturating_sub(old.len()))
            > MAX_TEXT.saturating_sub(text.len())
        {
            return Err(format!("it would grow to over {} MiB.", MAX_TEXT / MIB));
        }
        *text = splice(text, plain.match_indices(&old), &new);
        Ok(Replaced { first_line: line(first), count })
    }
}

/// `text` with `new` for each of the `matches`, which were found in it with LF for each CRLF.
fn splice<'a>(text: &str, matches: impl Iterator<Item = (usize, &'a str)>, new: &str) -> String {
    let mut returns = text.match_indices("\r\n").map(|(at, _)| at).peekable();
    let mut passed = 0;
    let mut with_returns = |plain_offset| {
        while returns.next_if(|&at| at < plain_offset + passed).is_some() {
            passed += 1;
        }
        plain_offset + passed
    };
    let mut breaks = text.match_indices('\n').map(|(at, _)| at).peekable();
    let last_break = text.rfind('\n');

    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for (at, old) in matches {
        let (start, end) = (with_returns(at), with_returns(at + old.len()));
        result += &text[copied..start];
        if old.contains('\n') {
            result += &endings::like(&text[start..end], new);
        } else {
            // New lines end like the line that they go into, or the one before if it has no end.
            while breaks.next_if(|&at| at < end).is_some() {}
            let own_break = breaks.peek().copied().or(last_break);
            let is_crlf = own_break.is_some_and(|at| text[..at].ends_with('\r'));
            result += &new.replace('\n', if is_crlf { "\r\n" } else { "\n" });
        }
        copied = end;
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<String> {
        let mut text = text.to_owned();
        let edit = Edit { old_text: old.into(), new_text: new.into(), replace_all: all };
        edit.apply(&mut text).map(|_| text)
    }

    #[test]
    fn line_endings_survive() {
        for (before, old, new, after) in [
            ("a\nb\nc\n", "b", "x\r\ny", "a\nx\ny\nc\n"),
            ("a\r\nb\r\nc\r\n", "b\nc", "x\ny", "a\r\nx\r\ny\r\n"),
            ("a\r\nb\r\nc\r\n", "\r\nb\r\n", "\n", "a\r\nc\r\n"),
            ("a\r\nb", "b", "b\nc", "a\r\nb\r\nc"),
            ("a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"),
            ("a\r\nb\nc\r\nd", "a\nb\nc\nd", "A\nb\nc\nD", "A\r\nb\nc\r\nD"),
            ("你好\r\n世界", "你好\n世", "世", "世界"),
            ("a\n", "\u{feff}a", "\u{feff}b", "b\n"),
        ] {
            assert_eq!(replace(before, old, new, false).unwrap(), after, "{before:?}");
        }
    }

    #[test]
    fn replace_all_gives_each_place_its_own_line_ending() {
        assert_eq!(replace("a\r\na\na", "a", "a\nb", true).unwrap(), "a\r\nb\r\na\nb\na\nb");
        assert_eq!(replace("aaa", "aa", "b", true).unwrap(), "ba");
        let (many, long) = ("a".repeat(10_000), "b".repeat(10_000));
        assert!(replace(&many, "a", &long, true).unwrap_err().contains("over 24 MiB"));
    }

    #[test]
    fn otherwise_only_a_unique_match_is_replaced() {
        for (before, old, problem) in [
            ("a\nb\na\n", "a", "first at line 1 and last at line 3"),
            ("aaa", "aa", "more than once"),
            ("a\nb a\r\nb", "a\nb", "more than once"),
            ("a", "b", "not found"),
            ("a", "", "empty"),
        ] {
            assert!(replace(before, old, "x", false).unwrap_err().contains(problem), "{before:?}");
        }
    }
}
