//! Counting tokens, and cutting text to a count.

mod o200k;
mod slots;

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::quality::RandomState;
use parking_lot::Mutex;
use serde_json::Value;

use self::o200k::count as encode;
use super::json::spaced;

/// How much text has one remembered count, and is counted again in search of a cut.
const BLOCK_BYTES: usize = 2048;
const MAX_REMEMBERED: usize = 1 << 16;

/// Counts with `o200k_base`. A conversation is counted anew
/// for every request, so the counts of its messages and blocks are remembered.
#[derive(Debug, Default)]
pub struct Tokenizer {
    hasher: RandomState,
    counts: Mutex<HashMap<u64, usize, RandomState>>,
    is_counting_ahead: AtomicBool,
}

// It was released as unwind safe. A panic leaves no wrong count behind, only a missing one.
impl RefUnwindSafe for Tokenizer {}

impl Tokenizer {
    /// The tokens in `text`. Special tokens count as the plain text that they are.
    pub fn count(&self, text: &str) -> usize {
        self.remembered(("text", text), || blocks(text).map(|block| self.count_block(block)).sum())
    }

    /// The tokens in a request body. The JSON around each message and tool stands for what a
    /// server's template adds to it.
    pub fn count_body(&self, body: &Value) -> usize {
        let Value::Object(fields) = body else { return self.count(&spaced(body)) };
        let part =
            |part: &Value| self.remembered(("json", InOrder(part)), || self.count(&spaced(part)));
        let count = |value: &Value| match value {
            Value::Array(items) => items.iter().map(part).sum(),
            other => part(other),
        };
        // The reply's schema steers the sampler. It repeats the tools, but not in the prompt.
        fields
            .iter()
            .filter(|(name, _)| *name != "response_format")
            .map(|(_, value)| count(value))
            .sum()
    }

    /// Counts `body` on another thread, so that the first request that has to be counted finds
    /// most of its messages remembered. It does nothing while an earlier body is being counted.
    pub(crate) fn count_ahead(self: &Arc<Self>, body: Value) {
        if !self.is_counting_ahead.swap(true, Ordering::Relaxed) {
            let tokenizer = Arc::clone(self);
            tokio::task::spawn_blocking(move || {
                tokenizer.count_body(&body);
                tokenizer.is_counting_ahead.store(false, Ordering::Relaxed);
            });
        }
    }

    /// `text` if it fits `max_tokens`, or else its head, a marker and its tail, which together do.
    /// `marker` is given the number of characters left out. If even that does not fit, the result
    /// is empty.
    pub fn clip<'a>(
        &self,
        text: &'a str,
        max_tokens: usize,
        marker: &dyn Fn(usize) -> String,
    ) -> Cow<'a, str> {
        self.clip_range(text, max_tokens, &|left_out| marker(left_out.len()))
    }

    /// Like [`clip`](Self::clip), but `marker` is given the range of characters that is left out.
    pub(crate) fn clip_range<'a>(
        &self,
        text: &'a str,
        max_tokens: usize,
        marker: &dyn Fn(Range<usize>) -> String,
    ) -> Cow<'a, str> {
        if text.len() <= max_tokens || self.head(text, max_tokens).len() == text.len() {
            return text.into();
        }
        let mut room = max_tokens.saturating_sub(self.count(&marker(0..text.len())));
        loop {
            let head = self.head(text, room.div_ceil(2));
            let rest = &text[head.len()..];
            let tail = self.tail(rest, room / 2);
            let from = head.chars().count();
            let left_out = from..from + rest[..rest.len() - tail.len()].chars().count();
            let clipped = format!("{head}{}{tail}", marker(left_out));
            // Tokens can merge or split at the joints, so only a count of the whole is sure.
            match self.count(&clipped).saturating_sub(max_tokens) {
                0 => return clipped.into(),
                _ if room == 0 => return "".into(),
                excess => room = room.saturating_sub(excess),
            }
        }
    }

    fn head<'a>(&self, text: &'a str, mut tokens: usize) -> &'a str {
        let mut end = 0;
        for block in blocks(text) {
            let Some(left) = tokens.checked_sub(self.count_block(block)) else {
                let cuts: Vec<_> = block.char_indices().map(|(at, _)| at).skip(1).collect();
                let fitting = cuts.partition_point(|&at| encode(&block[..at]) <= tokens);
                end += cuts[..fitting].last().unwrap_or(&0);
                break;
            };
            (tokens, end) = (left, end + block.len());
        }
        &text[..end]
    }

    fn tail<'a>(&self, text: &'a str, mut tokens: usize) -> &'a str {
        let mut start = text.len();
        while start > 0 {
            let block = &text[text.ceil_char_boundary(start.saturating_sub(BLOCK_BYTES))..start];
            let Some(left) = tokens.checked_sub(self.count_block(block)) else {
                let cuts: Vec<_> = block.char_indices().map(|(at, _)| at).collect();
                let too_long = cuts.partition_point(|&at| encode(&block[at..]) > tokens);
                start -= cuts.get(too_long).map_or(0, |at| block.len() - at);
                break;
            };
            (tokens, start) = (left, start - block.len());
        }
        &text[start..]
    }

    fn count_block(&self, block: &str) -> usize {
        self.remembered(("block", block), || encode(block))
    }

    fn remembered(&self, what: impl Hash, count: impl FnOnce() -> usize) -> usize {
        let key = self.hasher.hash_one(what);
        let counts = || self.counts.lock();
        if let Some(&count) = counts().get(&key) {
            return count;
        }
        let count = count();
        let mut counts = counts();
        if counts.len() >= MAX_REMEMBERED {
            counts.clear();
        }
        counts.insert(key, count);
        count
    }
}

/// Hashes a value with its keys in their order, which its count depends on.
struct InOrder<'a>(&'a Value);

impl Hash for InOrder<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.0 {
            Value::Array(items) => {
                ('[', items.len()).hash(state);
                items.iter().for_each(|item| Self(item).hash(state));
            }
            Value::Object(fields) => {
                ('{', fields.len()).hash(state);
                fields.iter().for_each(|(key, value)| (key, Self(value)).hash(state));
            }
            plain => plain.hash(state),
        }
    }
}

/// Splits where a word ends if it can: no token spans that, so the counts add up exactly.
fn blocks(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let window = &text[..text.floor_char_boundary(BLOCK_BYTES)];
        let ends_word = |&(at, c): &(usize, char)| {
            matches!(c, ' ' | '\n' | ',' | '.' | '"' | '\\' | '，' | '。')
                && window[..at].ends_with(char::is_alphanumeric)
        };
        let word_end = (window.len() < text.len()).then(|| window.char_indices().rfind(ends_word));
        let (block, rest) = text.split_at(word_end.flatten().map_or(window.len(), |(at, _)| at));
        text = rest;
        (!block.is_empty()).then_some(block)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn marker(left_out: usize) -> String {
        format!("\n[{left_out} left out]\n")
    }

    #[test]
    fn counting_in_blocks_equals_counting_at_once() {
        let tokenizer = Tokenizer::default();
        for unit in [
            "It's order A1001,  shipped.\n\n",
            "订单已经发货，请耐心等待。",
            "{\"a\": [1, 22]} <|endoftext|>",
        ] {
            let text = unit.repeat(400);
            assert_eq!(tokenizer.count(&text), encode(&text), "{unit}");
        }
    }

    #[test]
    fn a_huge_run_of_spaces_is_counted_without_a_panic() {
        assert!(Tokenizer::default().count(&" ".repeat(3 << 20)) > 10_000);
    }

    #[test]
    fn a_body_counts_its_messages_and_its_tools() {
        let tokenizer = Tokenizer::default();
        let text = "订单已经发货，请耐心等待。".repeat(50);
        let body = json!({ "messages": [{ "content": text }], "tools": [{ "description": text }] });
        assert!(tokenizer.count_body(&body) > 2 * encode(&text));
    }

    #[test]
    fn a_clip_keeps_head_and_tail_within_every_budget() {
        let tokenizer = Tokenizer::default();
        let text = format!("START {} END", "汉字🙂 word\n".repeat(600));
        for budget in (0..30).chain([100, 1000, 2000]) {
            let clipped = tokenizer.clip(&text, budget, &marker);
            let count = encode(&clipped);
            assert!(count <= budget && count + 10 >= budget, "{count} for {budget}");
            if budget >= 12 {
                let (head, rest) = clipped.split_once("\n[").unwrap();
                let (left_out, tail) = rest.split_once(" left out]\n").unwrap();
                assert!(head.starts_with("START") && tail.ends_with("END"));
                let kept = head.chars().count() + tail.chars().count();
                assert_eq!(kept + left_out.parse::<usize>().unwrap(), text.chars().count());
            }
        }
    }

    #[test]
    fn text_that_just_fits_is_not_clipped() {
        let text = "one two three four five";
        assert_eq!(Tokenizer::default().clip(text, 5, &marker), text);
    }
}
