//! Breaks styled text into rows that fit a terminal.

use std::collections::HashSet;
use std::mem::take;

use console::{AnsiCodeIterator, measure_text_width, strip_ansi_codes};
use unicode_linebreak::linebreaks;

use crate::footer;

/// `text` in rows of at most `room` columns. A word that is wider has a row of its own.
pub(crate) fn rows(text: &str, room: usize) -> Vec<String> {
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
    for word in words(text) {
        if used > 0 && used + measure_text_width(word.trim_end()) > room {
            rows.push(take(&mut row).trim_end().to_owned());
            used = 0;
        }
        row += &word;
        used += measure_text_width(&word);
    }
    rows.push(row.trim_end().to_owned());
    rows
}

/// `text` wrapped for the terminal, if there is one, to be printed after `indent` columns.
pub(crate) fn to_terminal(text: &str, indent: usize) -> String {
    let width = if footer::is_available() { footer::width() } else { usize::MAX };
    let rows = text.lines().flat_map(|line| rows(line, width.saturating_sub(indent + 1)));
    rows.collect::<Vec<_>>().join(&format!("\n{:indent$}", ""))
}

/// Splits after spaces, and where Unicode allows it beside a wide character. Its other breaks,
/// such as after `/` and `-`, would cut addresses and options in two.
fn words(text: &str) -> Vec<String> {
    let plain = strip_ansi_codes(text);
    let is_wide = |c: char| !c.is_ascii() && measure_text_width(c.encode_utf8(&mut [0; 4])) > 1;
    let is_break = |at: &usize| {
        let (before, after) = plain.split_at(*at);
        !after.is_empty() && (before.ends_with(is_wide) || after.starts_with(is_wide))
    };
    let breaks: HashSet<_> = linebreaks(&plain).map(|(at, _)| at).filter(is_break).collect();

    let (mut words, mut word, mut read) = (Vec::new(), String::new(), 0);
    for (piece, is_code) in AnsiCodeIterator::new(text) {
        if is_code {
            word += piece;
            continue;
        }
        for character in piece.chars() {
            word.push(character);
            read += character.len_utf8();
            if character == ' ' || breaks.contains(&read) {
                words.push(take(&mut word));
            }
        }
    }
    words.extend((!word.is_empty()).then_some(word));
    words
}

#[cfg(test)]
mod tests {
    use super::rows;

    #[test]
    fn text_without_spaces_wraps_but_not_before_a_full_stop() {
        assert_eq!(rows("订单\x1b[1m已发\x1b[0m。谢谢", 8), ["订单\x1b[1m已", "发\x1b[0m。谢谢"]);
    }

    #[test]
    fn an_address_stays_whole() {
        assert_eq!(
            rows("see https://a.example/b-c now", 12),
            ["see", "https://a.example/b-c", "now"]
        );
    }
}
