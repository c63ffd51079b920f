//! The units by which texts are matched.

use std::collections::HashSet;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// The most terms of one query that are looked up.
const MAX_QUERY_TERMS: usize = 256;

/// English words that shape a question and say nothing of its subject.
const FILLERS: &str = "a about an and any are as at be been but by can could d did do does for \
    from had has have he her his how i if in into is its ll m me my of on or our please re s she \
    should so t than that the their them then there these they this those to ve was we were what \
    when where which who whom whose why will with would you your";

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

/// The first 256 different [`terms`] of `query`, less words such as "the" unless it has no others.
pub fn query_terms(query: &str) -> Vec<String> {
    let mut seen = HashSet::new();
    let distinct = terms(query).into_iter().filter(|term| seen.insert(term.clone()));
    let (fillers, telling): (Vec<_>, Vec<_>) =
        distinct.take(MAX_QUERY_TERMS).partition(|term| FILLERS.split(' ').any(|it| it == term));
    if telling.is_empty() { fillers } else { telling }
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
    fn fillers_count_only_in_a_query_that_has_nothing_else() {
        assert_eq!(query_terms("What is the budget of the budget?"), ["budget"]);
        assert_eq!(query_terms("The Who"), ["the", "who"]);
    }

    #[test]
    fn vowel_signs_stay_in_their_word() {
        assert_eq!(terms("हिन्दी भाषा"), ["हिन्दी", "भाषा"]);
    }
}
