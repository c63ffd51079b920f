//! A seed with a few edits, as a value that bolero generates.

use std::ops::Range;

use bolero::{TypeGenerator, one_value_of, produce_with};

use crate::tokens::TOKENS;

/// `scripts/fuzz` gives libFuzzer the same limit.
const MAX_BYTES: usize = 4096;

#[derive(TypeGenerator)]
pub(crate) struct Variant {
    seed: Index,
    #[generator(produce_with::<Vec<Edit>>().len(one_value_of([1_usize, 2, 4])))]
    edits: Vec<Edit>,
}

impl Variant {
    pub(crate) fn of(&self, seeds: &[&str]) -> Vec<u8> {
        let mut input = self.seed.pick(seeds).to_vec();
        for edit in &self.edits {
            edit.apply(&mut input, seeds);
            input.truncate(MAX_BYTES);
        }
        input
    }
}

#[derive(TypeGenerator)]
enum Edit {
    Delete(Span),
    Repeat(Span, #[generator(2_usize..=80)] usize),
    Byte(Place, u8),
    Token(Place, Index),
    /// Copies a part of a seed.
    Splice(Place, Index, Span),
}

impl Edit {
    fn apply(&self, input: &mut Vec<u8>, seeds: &[&str]) {
        let (old, new) = match self {
            Self::Delete(span) => (span.within(input), Vec::new()),
            Self::Repeat(span, times) => {
                (span.within(input), input[span.within(input)].repeat(*times))
            }
            Self::Byte(place, byte) => (place.within(input), vec![*byte]),
            Self::Token(place, token) => (place.within(input), token.pick(TOKENS).to_vec()),
            Self::Splice(place, seed, span) => {
                let seed = seed.pick(seeds);
                (place.within(input), seed[span.within(seed)].to_vec())
            }
        };
        input.splice(old, new);
    }
}

/// Where new bytes go.
#[derive(TypeGenerator)]
enum Place {
    Over(Span),
    After(Span),
}

impl Place {
    fn within(&self, input: &[u8]) -> Range<usize> {
        match self {
            Self::Over(span) => span.within(input),
            Self::After(span) => span.within(input).end..span.within(input).end,
        }
    }
}

/// A few bytes, a word or a line, since most formats are made of those.
#[derive(TypeGenerator)]
struct Span {
    at: Index,
    #[generator(one_value_of(WIDTHS))]
    width: Width,
}

#[derive(Clone)]
enum Width {
    Bytes(usize),
    Word,
    Line,
}

/// Lines are rare, since one is all that many seeds have.
const WIDTHS: &[Width] = {
    use Width::{Bytes, Line, Word};
    &[Bytes(0), Bytes(1), Bytes(2), Bytes(3), Bytes(16), Word, Word, Word, Line]
};

impl Span {
    fn within(&self, input: &[u8]) -> Range<usize> {
        let at = self.at.below(input.len() + 1);
        let between = |is_edge: fn(&u8) -> bool| {
            let start = input[..at].iter().rposition(is_edge).map_or(0, |before| before + 1);
            start..input[at..].iter().position(is_edge).map_or(input.len(), |after| at + after)
        };
        match self.width {
            Width::Bytes(length) => at..input.len().min(at + length),
            Width::Word => between(|it| it.is_ascii_punctuation() || it.is_ascii_whitespace()),
            Width::Line => between(|&it| it == b'\n'),
        }
    }
}

/// A position in something whose length is not known yet.
#[derive(TypeGenerator)]
struct Index(u16);

impl Index {
    fn below(&self, length: usize) -> usize {
        usize::from(self.0) % length
    }

    fn pick<'a>(&self, texts: &[&'a str]) -> &'a [u8] {
        texts[self.below(texts.len())].as_bytes()
    }
}
