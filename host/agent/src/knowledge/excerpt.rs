//! Shortening a passage to the part that a query is about.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::chunk::sentences;
use super::terms::{spans, terms};

/// A wanted term in the text.
struct Hit {
    span: Range<usize>,
    term: String,
    /// How often the text has it.
    count: usize,
}

/// The stretch of `text`, of at most `max_chars` characters, that holds the most of the `wanted`
/// [`terms`]. A term counts once, and for more if the text seldom has it.
pub fn excerpt<'a>(text: &'a str, wanted: &HashSet<String>, max_chars: usize) -> &'a str {
    let characters: Vec<usize> = text.char_indices().map(|(at, _)| at).collect();
    let Some(&last_start) = characters.len().checked_sub(max_chars).and_then(|n| characters.get(n))
    else {
        return text;
    };
    let window = |start: usize| {
        let end = characters.get(characters.partition_point(|&at| at < start) + max_chars);
        start..end.copied().unwrap_or(text.len())
    };
    let hits = hits(text, wanted);
    let sentence_starts =
        sentences(text).scan(0, |at, it| Some(std::mem::replace(at, *at + it.len())));
    // A start within a sentence is for the sentence that is too long to fit.
    let word_starts = hits.iter().map(|hit| (hit.span.start.min(last_start), false));
    let starts = sentence_starts.map(|at| (at, true)).chain(word_starts);
    let best = starts.map(|(at, whole)| (window(at), whole)).min_by_key(|(window, whole)| {
        let (worth, room) = judge(window, &hits, text.len());
        (Reverse((worth, *whole, room)), window.start)
    });
    best.map_or("", |(window, _)| text[window].trim())
}

fn hits(text: &str, wanted: &HashSet<String>) -> Vec<Hit> {
    let hit = |span: Range<usize>| {
        let term = terms(&text[span.clone()]).into_iter().max_by_key(String::len)?;
        wanted.contains(&term).then_some((span, term))
    };
    let found: Vec<_> = spans(text).filter_map(hit).collect();
    let mut counts: HashMap<String, usize> = HashMap::new();
    found.iter().for_each(|(_, term)| *counts.entry(term.clone()).or_default() += 1);
    found.into_iter().map(|(span, term)| Hit { span, count: counts[&term], term }).collect()
}

/// What the terms in `window` are worth, and the room between the rarest one and the nearest cut.
fn judge(window: &Range<usize>, hits: &[Hit], length: usize) -> (usize, usize) {
    let inside =
        hits.iter().filter(|it| window.start <= it.span.start && it.span.end <= window.end);
    let found: HashMap<&str, usize> = inside.clone().map(|it| (&*it.term, it.count)).collect();
    let room = inside.min_by_key(|hit| hit.count).map_or(0, |Hit { span, .. }| {
        let before = if window.start == 0 { length } else { span.start - window.start };
        before.min(if window.end == length { length } else { window.end - span.end })
    });
    (found.values().map(|count| 1000 + 1000 / count).sum(), room)
}
