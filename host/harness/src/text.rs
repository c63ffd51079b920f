//! Makes text from plugins, models and files safe to show.

use std::borrow::Cow;
use std::fmt::Write;

/// `text` with escapes, controls and bidirectional marks spelt out. Lines and tabs are kept.
pub fn inert(text: &str) -> Cow<'_, str> {
    rewrite(text, is_active, |c, rest, out| {
        // On its own a carriage return overwrites the line; before a line feed it is only CRLF.
        if !(c == '\r' && rest.starts_with('\n')) {
            out.extend(c.escape_default());
        }
    })
}

/// Like [`inert`], on one line, so that `text` cannot pose as a line of ours.
pub fn inert_line(text: &str) -> Cow<'_, str> {
    rewrite(text, |c| is_active(c) || c.is_control(), |c, _, out| out.extend(c.escape_default()))
}

/// Like [`inert`], with each line indented and ended, so that `text` cannot pose as a heading.
pub fn inert_block(text: &str, indent: usize) -> String {
    inert(text)
        .lines()
        .map(|line| format!("{:indent$}{line}", "").trim_end().to_owned() + "\n")
        .collect()
}

/// The same JSON value, with `\u` escapes for the active characters that JSON lets through raw.
pub fn inert_json(json: &str) -> Cow<'_, str> {
    rewrite(json, is_active, |c, _, out| {
        for unit in c.encode_utf16(&mut [0; 2]) {
            let _ = write!(out, "\\u{unit:04x}");
        }
    })
}

/// `text` without the byte-order mark that some editors put first.
pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Such as `1 step` or `2 steps`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Whether `c` can drive a terminal, reorder what is shown or hide in it. The joiners U+200C and
/// U+200D are left alone, because Persian, Indic scripts and emoji need them.
fn is_active(c: char) -> bool {
    match c {
        '\n' | '\t' => false,
        '\u{061c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}' => true,
        '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => true,
        '\u{fff9}'..='\u{ffff}' if c != '\u{fffd}' => true,
        '\u{e0000}'..='\u{e007f}' => true,
        _ => c.is_control(),
    }
}

/// Copies `text`, giving each `chosen` character and what follows it to `spell`.
fn rewrite(
    text: &str,
    chosen: impl Fn(char) -> bool,
    spell: impl Fn(char, &str, &mut String),
) -> Cow<'_, str> {
    if !text.contains(&chosen) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    let mut rest = text.chars();
    while let Some(c) = rest.next() {
        if chosen(c) { spell(c, rest.as_str(), &mut out) } else { out.push(c) }
    }
    Cow::Owned(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_bidi_marks_are_spelt_out() {
        assert_eq!(inert("a\x1b[2Jb\u{9b}\u{202e}c\rd"), r"a\u{1b}[2Jb\u{9b}\u{202e}c\rd");
        assert_eq!(inert("hidden\u{e0041}"), r"hidden\u{e0041}");
    }

    #[test]
    fn ordinary_text_in_any_script_is_untouched() {
        let text = "订单\tA1001\nمی\u{200c}خواهم 👩\u{200d}💻 \"quoted\" C:\\path \u{fffd}";
        assert_eq!(inert(text), text);
        assert_eq!(inert("one\r\ntwo"), "one\ntwo");
    }

    #[test]
    fn a_line_stays_one_line() {
        assert_eq!(inert_line("a\r\nb\tc\u{2028}"), r"a\r\nb\tc\u{2028}");
    }

    #[test]
    fn json_keeps_its_value() {
        let value = serde_json::json!({ "k\u{202e}": "\u{9b}\u{7f}\u{e0041}\r\n" });
        let json = serde_json::to_string_pretty(&value).unwrap();
        let safe = inert_json(&json);
        assert!(safe.is_ascii(), "{safe}");
        assert_eq!(serde_json::from_str::<serde_json::Value>(&safe).unwrap(), value);
    }
}
