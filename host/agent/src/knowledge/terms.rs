//! The units by which texts are matched.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The lower-cased words of `text`, in order and with repeats. Chinese, Japanese, Korean and other
/// scripts that do not set words apart give each character, and each pair of neighbours.
///
/// ```
/// let terms = paddock_agent::knowledge::terms("Q3周报: done");
/// assert_eq!(terms, ["q3", "周", "周报", "报", "done"]);
/// ```
pub fn terms(text: &str) -> Vec<String> {
    let text: String = text.nfkc().collect();
    spans(&text).map(|span| text[span].to_lowercase()).collect()
}

/// Where each term of `text` lies, in the order of their starts.
pub(super) fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let in_word = |c: char| (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c);
    let mut characters = text.char_indices().peekable();
    let units = std::iter::from_fn(move || {
        let (start, first) = characters.find(|&(_, c)| c.is_alphanumeric() || is_unspaced(c))?;
        let mut end = start + first.len_utf8();
        if is_unspaced(first) {
            let neighbour = characters.peek().filter(|&&(_, c)| is_unspaced(c));
            return Some([Some(start..end), neighbour.map(|(_, c)| start..end + c.len_utf8())]);
        }
        while let Some((_, c)) = characters.next_if(|&(_, c)| in_word(c)) {
            end += c.len_utf8();
        }
        Some([Some(start..end), None])
    });
    units.flatten().flatten()
}

/// Korean has spaces, but joins its particles to the word before.
fn is_unspaced(c: char) -> bool {
    let in_script = matches!(c,
        '\u{0e00}'..='\u{0eff}' // Thai, Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{3005}'..='\u{30ff}' // kana
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}' // Han
        | '\u{ac00}'..='\u{d7af}' // Hangul
    );
    in_script && (c.is_alphanumeric() || is_combining_mark(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_only_separates() {
        assert_eq!(terms("\"Ship\" NEAR(v2.1) -x*"), ["ship", "near", "v2", "1", "x"]);
        assert_eq!(terms("好。的"), ["好", "的"]);
        assert!(terms(" *** 🙂\u{fe0f} ").is_empty());
    }

    #[test]
    fn spellings_of_one_word_give_one_term() {
        assert_eq!(terms("ＡＰＩ CAFE\u{301}"), terms("api caf\u{e9}"));
    }

    #[test]
    fn vowel_signs_stay_in_their_word() {
        assert_eq!(terms("हिन्दी भाषा"), ["हिन्दी", "भाषा"]);
    }
}
