//! What a search looks for.

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use memchr::memmem::Finder;
use regex_syntax::hir::{Hir, HirKind};

use crate::{MIB, Result, names};

/// The most memory for a compiled pattern, and as much again for its cache.
const MAX_REGEX: usize = 10 * MIB;
/// The only other characters that match an ASCII letter when case is ignored.
const FOLDS_TO_ASCII: [(char, &str); 2] = [('k', "\u{212a}"), ('s', "\u{17f}")];
/// With more words than this, looking for each in turn is no faster than the regex engine.
const MAX_WORDS: usize = 12;

/// Plain text or a regular expression, matched within a line and ignoring case.
pub(crate) struct Query {
    pub(crate) matcher: RegexMatcher,
    /// Words in lower case, one of which is in any match. Empty if there are none such.
    words: Vec<Finder<'static>>,
    lowered: Vec<u8>,
}

impl Query {
    pub(crate) fn new(query: &str, is_regex: bool) -> Result<Self> {
        if query.is_empty() || query.contains(['\n', '\r']) {
            return Err("query must be one line of text. To see every file, use list_files.".into());
        }
        let pattern = if is_regex { query.to_owned() } else { any_form_of(query) };
        let invalid = |error: &dyn std::error::Error| {
            let cure = if is_regex {
                "Patterns match within one line. To search for plain text, leave regex out."
            } else {
                "Search for less."
            };
            format!("query cannot be used: {error}\n{cure}")
        };
        let mut parser = regex_syntax::ParserBuilder::new().utf8(false).build();
        let parsed = parser.parse(&pattern).map_err(|error| invalid(&error))?;
        let matcher = RegexMatcherBuilder::new()
            .case_insensitive(true)
            .multi_line(true)
            .crlf(true)
            .size_limit(MAX_REGEX)
            .dfa_size_limit(MAX_REGEX)
            .build(&pattern)
            .map_err(|error| invalid(&error))?;

        let mut words = required_words(&parsed).unwrap_or_default();
        for (letter, other) in FOLDS_TO_ASCII {
            if words.iter().any(|word| word.contains(letter)) {
                words.push(other.to_owned());
            }
        }
        let words = words.iter().map(|word| Finder::new(word).into_owned()).collect();
        Ok(Self { matcher, words, lowered: Vec::new() })
    }

    /// Rules out most files that have no match.
    ///
    /// When case is ignored, the regex engine has SIMD code for x86 and Arm but not for Wasm.
    /// Lowering the text and looking for a word both use SIMD, and are several times as fast.
    pub(crate) fn may_match(&mut self, text: &[u8]) -> bool {
        if self.words.is_empty() {
            return true;
        }
        self.lowered.clear();
        self.lowered.extend(text.iter().map(u8::to_ascii_lowercase));
        self.words.iter().any(|word| word.find(&self.lowered).is_some())
    }
}

/// A pattern for plain text, whether its accents are composed or not.
fn any_form_of(text: &str) -> String {
    let mut forms = vec![names::composed(text).into(), text.to_owned(), names::decomposed(text)];
    forms.dedup();
    forms.iter().map(|form| regex_syntax::escape(form)).collect::<Vec<_>>().join("|")
}

/// Runs of ASCII in lower case, one of which is in any match of `pattern`.
fn required_words(pattern: &Hir) -> Option<Vec<String>> {
    let words = match pattern.kind() {
        HirKind::Literal(literal) => {
            let longest = literal.0.split(|byte| !byte.is_ascii()).max_by_key(|run| run.len())?;
            vec![String::from_utf8(longest.to_ascii_lowercase()).ok().filter(|it| it.len() > 1)?]
        }
        HirKind::Capture(group) => required_words(&group.sub)?,
        HirKind::Repetition(repeated) if repeated.min > 0 => required_words(&repeated.sub)?,
        HirKind::Concat(parts) => (parts.iter().filter_map(required_words))
            .max_by_key(|words| words.iter().map(String::len).min())?,
        HirKind::Alternation(choices) => {
            choices.iter().map(required_words).collect::<Option<Vec<_>>>()?.concat()
        }
        _ => return None,
    };
    (words.len() <= MAX_WORDS).then_some(words)
}

#[cfg(test)]
mod tests {
    use grep_matcher::Matcher;

    use super::*;

    #[test]
    fn a_text_is_ruled_out_only_if_it_has_no_match() {
        let patterns = r"kiss a(bc)?de (foo|ba)r+ foo|\d été (?-i)Foo (?i)foo (ab){0,2}x fn\s+\w+";
        let texts = ["\u{212a}Iſſ", "ADE", "BAR", "7", "ÉTÉ", "Foo", "FOO", "X", "FN  é", "none"];
        for pattern in patterns.split(' ') {
            let mut query = Query::new(pattern, true).unwrap();
            let matches = |text: &&[u8]| query.matcher.is_match(text).unwrap();
            let matched: Vec<_> = texts.map(str::as_bytes).into_iter().filter(matches).collect();
            assert!(!matched.is_empty(), "{pattern}");
            assert!(matched.iter().all(|text| query.may_match(text)), "{pattern}");
        }
        assert!(!Query::new(r"(foo|bar)_\d+", true).unwrap().may_match(b"fo_1 baz_2"));
    }
}
