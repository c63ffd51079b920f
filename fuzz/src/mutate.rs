//! Makes a new input of old ones.

use std::ops::Range;

use rand::RngExt;
use rand::rngs::StdRng;

const MAX_BYTES: usize = 4096;

/// What parsers trip over, whatever they parse.
#[rustfmt::skip]
const AWKWARD: &[&str] = &[
    "\n", "\r\n", "\r", "\n\n", " ", "\t", "\0", "\u{feff}", "\u{85}", "\u{a0}", "\u{2028}",
    "\u{200d}", "é", "e\u{301}", "ß", "İ", "汉", "。", "：", "🙂", "\"", "'", "`", "\\", "\\u",
    "\\ud83d", "{", "}", "[", "]", "(", ")", "<", ">", ",", ":", ";", "#", "@", "!", "?", "*", "**",
    "/", ".", "..", "%", "%2e", "%2f", "%25", "-", "0", "-1", "1e999", "18446744073709551616", "null",
];

/// One of `corpus`, with a few edits. The first `seeds` of them were written by hand, and get half
/// of the turns.
pub(crate) fn mutate(corpus: &[Vec<u8>], seeds: usize, rng: &mut StdRng) -> Vec<u8> {
    let pick = |rng: &mut StdRng| {
        let among = if rng.random() { seeds } else { corpus.len() };
        &corpus[rng.random_range(0..among)]
    };
    let mut input = pick(rng).clone();
    for _ in 0..1 << rng.random_range(0..3) {
        let here = stretch(&input, rng);
        let new = match rng.random_range(0..8) {
            0 => Vec::new(),
            1 => vec![rng.random()],
            2 => input[here.clone()].repeat(rng.random_range(2..=80)),
            3..=5 => AWKWARD[rng.random_range(0..AWKWARD.len())].into(),
            _ => {
                let other = pick(rng);
                other[stretch(other, rng)].to_vec()
            }
        };
        let replaced = if new.is_empty() || rng.random() { here } else { here.end..here.end };
        input.splice(replaced, new);
        input.truncate(MAX_BYTES);
    }
    input
}

/// A few bytes, a word or a line, since most formats are made of those.
fn stretch(input: &[u8], rng: &mut StdRng) -> Range<usize> {
    let at = rng.random_range(0..=input.len());
    let around = |ends: fn(&u8) -> bool| {
        let start = input[..at].iter().rposition(ends).map_or(0, |before| before + 1);
        start..input[at..].iter().position(ends).map_or(input.len(), |after| at + after)
    };
    match rng.random_range(0..8) {
        0..=2 => at..input.len().min(at + rng.random_range(0..4)),
        3 => at..input.len().min(at + rng.random_range(0..32)),
        4..=6 => around(|byte| byte.is_ascii_punctuation() || byte.is_ascii_whitespace()),
        _ => around(|&byte| byte == b'\n'),
    }
}
