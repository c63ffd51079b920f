//! Cutting a document into the pieces that are indexed.

use super::inline_data;
use super::outline::{headings, split_front_matter};
use crate::model::Tokenizer;

const MAX_TOKENS: usize = 600;
const AIMED_TOKENS: usize = 500;
const OVERLAP_PERCENT: usize = 20;
/// Chunks are made of whole pieces, so they miss the aim by less than this.
const MAX_PIECE_TOKENS: usize = 60;

/// How a document is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// It has headings, and perhaps front matter.
    Markdown,
    /// It is all one section.
    Plain,
}

impl Format {
    /// The format that a file's name stands for, if it is one that can be indexed.
    pub fn of(file_name: &str) -> Option<Self> {
        match file_name.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "md" | "markdown" | "mdx" => Some(Self::Markdown),
            "txt" | "text" | "rst" | "adoc" | "org" => Some(Self::Plain),
            _ => None,
        }
    }
}

/// A section, or a part of a long one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Chunk {
    /// The headings above the text, outermost first, as in `Plans > June`. It may be empty.
    pub heading: String,
    /// The document's own words, with `\n` for line ends.
    pub text: String,
}

/// Splits `document` at its headings. A section of more than 600 tokens becomes chunks of 400 to
/// 600, each of which repeats the last fifth of the one before. Inline data, such as an image in a
/// `data:` URL, is left out.
pub fn chunks(document: &str, format: Format, tokenizer: &Tokenizer) -> Vec<Chunk> {
    let document =
        document.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let document = inline_data::replace(&document, |_| String::new());
    let sections = match format {
        Format::Markdown => sections(&document),
        Format::Plain => vec![(String::new(), &*document)],
    };
    let mut chunks = Vec::new();
    for (path, text) in sections {
        let parts = split(text.trim(), tokenizer);
        let parts = parts.into_iter().map(str::trim).filter(|part| !part.is_empty());
        chunks.extend(parts.map(|text| Chunk { heading: path.clone(), text: text.to_owned() }));
    }
    chunks
}

/// Each heading's path, and the text up to the next of any level. Front matter stands alone.
fn sections(markdown: &str) -> Vec<(String, &str)> {
    let (front, body) = split_front_matter(markdown);
    let headings = headings(markdown);
    let first = headings.first().map_or(markdown.len(), |first| first.span.start);
    let opening = &markdown[markdown.len() - body.len()..first];
    let mut sections = vec![(String::new(), front), (String::new(), opening)];
    for (index, heading) in headings.iter().enumerate() {
        let next = headings.get(index + 1);
        let text = &markdown[heading.span.end..next.map_or(markdown.len(), |it| it.span.start)];
        // With nothing below it, a heading would be in no chunk at all.
        let bare = text.trim().is_empty() && next.is_none_or(|next| next.level <= heading.level);
        let text = if bare { &markdown[heading.span.clone()] } else { text };
        sections.push((heading.path.clone(), text));
    }
    sections
}

/// A place where a chunk may start or end, with the bytes and the tokens before it.
#[derive(Clone, Copy, Default)]
struct Cut {
    bytes: usize,
    tokens: usize,
}

fn split<'a>(text: &'a str, tokenizer: &Tokenizer) -> Vec<&'a str> {
    // No token is shorter than a byte, so a short section needs no vocabulary.
    if text.len() <= MAX_TOKENS || tokenizer.count(text) <= MAX_TOKENS {
        return vec![text];
    }
    let cuts = cuts(text, tokenizer);
    let total = cuts.last().map_or(0, |last| last.tokens);
    let nearest = |tokens: usize| {
        let after = cuts.partition_point(|cut| cut.tokens < tokens);
        let around = cuts.iter().skip(after.saturating_sub(1)).take(2);
        around.min_by_key(|cut| cut.tokens.abs_diff(tokens)).copied().unwrap_or_default()
    };
    let mut parts = Vec::new();
    let mut start = Cut::default();
    while total - start.tokens > AIMED_TOKENS + MAX_PIECE_TOKENS {
        let end = nearest(start.tokens + AIMED_TOKENS);
        parts.push(&text[start.bytes..end.bytes]);
        start = nearest(end.tokens - (end.tokens - start.tokens) * OVERLAP_PERCENT / 100);
    }
    // The last chunk reaches back as far as it must to be of full size.
    let latest = nearest(total.saturating_sub(AIMED_TOKENS - MAX_PIECE_TOKENS));
    parts.push(&text[start.bytes.min(latest.bytes)..]);
    parts
}

/// Cuts after each sentence, and between the words of a sentence that is too long.
fn cuts(text: &str, tokenizer: &Tokenizer) -> Vec<Cut> {
    let mut last = Cut::default();
    let mut cuts = vec![last];
    let mut add = |piece: &str, tokens: usize| {
        last = Cut { bytes: last.bytes + piece.len(), tokens: last.tokens + tokens };
        cuts.push(last);
    };
    for sentence in sentences(text) {
        match tokenizer.count(sentence) {
            tokens @ ..=MAX_PIECE_TOKENS => add(sentence, tokens),
            _ => phrases(sentence).for_each(|phrase| add(phrase, tokenizer.count(phrase))),
        }
    }
    cuts
}

/// Splits after sentences and lines. Like tokens, each piece takes the line ends that follow it and
/// leaves the space to the next, so that the counts of the pieces add up.
pub(super) fn sentences(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let ends = |&(at, c): &(usize, char)| match c {
            '.' | '!' | '?' => text[at + 1..].starts_with(' '),
            _ => matches!(c, '\n' | '。' | '！' | '？' | '；'),
        };
        let end = text.char_indices().find(ends).map_or(text.len(), |(at, c)| at + c.len_utf8());
        let rest = text[end..].trim_start_matches('\n');
        let sentence = &text[..text.len() - rest.len()];
        text = rest;
        (!sentence.is_empty()).then_some(sentence)
    })
}

fn phrases(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let window = &text[..text.floor_char_boundary(MAX_PIECE_TOKENS)];
        let space = window.rfind(' ').filter(|&at| at > 0 && window.len() < text.len());
        let (phrase, rest) = text.split_at(space.unwrap_or(window.len()));
        text = rest;
        (!phrase.is_empty()).then_some(phrase)
    })
}

#[cfg(test)]
mod fuzz;
