//! How much a word says. The lists under `words/` cover English and Chinese.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::knowledge::terms;

/// Words that say nothing about a task.
pub(super) static FILLER: Words = Words::new(|| stems(FILLER_TEXT));
/// Words that can be part of a trigger, but fit any description.
pub(super) static VAGUE: Words = Words::new(|| stems(VAGUE_TEXT));
/// Words for what people ask of an agent. None is a name.
pub(super) static EVERYDAY: Words = Words::new(|| stems(include_str!("words/everyday.txt")));

const FILLER_TEXT: &str = include_str!("words/filler.txt");
const VAGUE_TEXT: &str = include_str!("words/vague.txt");

type Words = LazyLock<HashSet<String>>;

fn stems(list: &str) -> HashSet<String> {
    list.split_whitespace().map(stem).collect()
}

/// One form for `ship`, `ships`, `shipped`, `shipping` and `shipment`. It need not be a word.
pub(super) fn stem(word: &str) -> String {
    fn cut<'a>(word: &'a str, endings: &[&str]) -> &'a str {
        let mut stems = endings.iter().filter_map(|ending| word.strip_suffix(ending));
        stems.find(|stem| stem.len() >= 4).unwrap_or(word)
    }
    if !word.bytes().all(|byte| byte.is_ascii_lowercase()) || word.len() < 4 {
        return word.to_owned();
    }
    let singular = word.strip_suffix('s').unwrap_or(word);
    let bare = cut(cut(singular, &["ment", "ing", "ed"]), &["ie", "e", "y", "i"]);
    match bare.as_bytes() {
        [_, _, .., before, last] if before == last => bare[..bare.len() - 1].to_owned(),
        _ => bare.to_owned(),
    }
}

/// Whether `c` is of a script that does not set words apart. It asks [`terms`], so the two agree.
pub(super) fn is_unspaced(c: char) -> bool {
    !c.is_ascii() && terms(&format!("{c}{c}")).len() == 3
}

/// `text` with `gap` in place of each filler of an unspaced script: 退个款 is 退款.
pub(super) fn without_fillers(text: &str, gap: &str) -> String {
    replace_unspaced(text, FILLER_TEXT, gap)
}

/// `text` with neither fillers nor vague words of an unspaced script.
pub(super) fn without_vague_words(text: &str) -> String {
    without_fillers(&replace_unspaced(text, VAGUE_TEXT, " "), " ")
}

fn replace_unspaced(text: &str, list: &str, gap: &str) -> String {
    let unspaced = list.split_whitespace().filter(|word| !word.is_ascii() && !text.is_ascii());
    unspaced.fold(text.to_owned(), |text, word| text.replace(word, gap))
}

/// The terms of a text, by kind, in order.
#[derive(Default)]
pub(super) struct Terms {
    /// The stems of its words, and its unspaced characters.
    pub units: Vec<String>,
    /// Its pairs of neighbouring unspaced characters.
    pub pairs: Vec<String>,
}

impl Terms {
    pub(super) fn of(text: &str) -> Self {
        let mut found = Self::default();
        for term in terms(text) {
            if term.starts_with(is_unspaced) && term.chars().nth(1).is_some() {
                found.pairs.push(term);
            } else {
                found.units.push(stem(&term));
            }
        }
        found
    }
}
