//! Counts as tiktoken's `o200k_base` does, from the table that the build script has prepared.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::LazyLock;

use regex::Regex;

use super::slots;

static TOKENS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tokens"));
static STARTS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/starts"));
static SLOTS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/slots"));

/// Without its one look-ahead, for which [`pieces`] stands in.
#[expect(clippy::expect_used, reason = "the pattern is a constant, which the tests use")]
static PIECE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = include_str!(concat!(env!("OUT_DIR"), "/pattern")).replace(r"\s+(?!\S)|", "");
    Regex::new(&format!("^(?:{pattern})")).expect("tiktoken's pattern is valid")
});

pub(super) fn count(text: &str) -> usize {
    let count = |piece: &str| rank(piece.as_bytes()).map_or_else(|| merge(piece.as_bytes()), |_| 1);
    pieces(text).map(count).sum()
}

/// The words, numbers and runs of punctuation or space, across which no token reaches.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut piece = ascii_word(text).or_else(|| Some(PIECE.find(text)?.as_str()))?;
        // The last of several spaces goes with what follows.
        if piece.len() < text.len()
            && let Some((last @ 1.., space)) = piece.char_indices().next_back()
            && space.is_whitespace()
            && !matches!(space, '\r' | '\n')
        {
            piece = &piece[..last];
        }
        text = &text[piece.len()..];
        Some(piece)
    })
}

/// The first piece if it is a plain word, as most are. [`PIECE`] takes several times as long.
fn ascii_word(text: &str) -> Option<&str> {
    let bytes = text.as_bytes();
    let skip = |from: usize, is_part: fn(&u8) -> bool| {
        from + bytes[from..].iter().take_while(|byte| is_part(byte)).count()
    };
    let start =
        usize::from(bytes.first().is_some_and(|it| *it == b' ' || it.is_ascii_punctuation()));
    let end = skip(skip(start, u8::is_ascii_uppercase), u8::is_ascii_lowercase);
    let is_whole = bytes.get(end).is_none_or(|next| next.is_ascii() && *next != b'\'');
    (end > start && is_whole).then(|| &text[..end])
}

fn rank(token: &[u8]) -> Option<u32> {
    let word = |table: &[u8], index: usize| u32::from_le_bytes(table.as_chunks().0[index]);
    let (places, tag) = slots::of(token);
    let taken = places.map(|place| word(SLOTS, place)).take_while(|slot| *slot != 0);
    taken.filter(|slot| slot & !slots::RANK == tag).map(|slot| (slot & slots::RANK) - 1).find(
        |rank| {
            let [start, end] = [0, 1].map(|next| word(STARTS, *rank as usize + next) as usize);
            TOKENS[start..end] == *token
        },
    )
}

/// Byte-pair encoding: joins the neighbours that make the lowest rank, until none make a token.
fn merge(piece: &[u8]) -> usize {
    let pair = |start: usize, end: usize| Some(Reverse((rank(&piece[start..end])?, start, end)));
    let mut pairs: BinaryHeap<_> = (1..piece.len()).filter_map(|at| pair(at - 1, at + 1)).collect();
    // By a part's start: where it ends, unless it has been joined to the one before; and where that starts.
    let mut ends: Vec<_> = (1..=piece.len()).map(Some).collect();
    let mut before: Vec<_> = (0..=piece.len()).map(|start| start.checked_sub(1)).collect();
    let mut parts = piece.len();
    while let Some(Reverse((_, start, end))) = pairs.pop() {
        let is_second = |middle: &usize| ends.get(*middle) == Some(&Some(end));
        let Some(middle) = ends[start].filter(is_second) else { continue };
        (ends[start], ends[middle], before[end]) = (Some(end), None, Some(start));
        parts -= 1;
        pairs.extend(before[start].and_then(|earlier| pair(earlier, end)));
        pairs.extend(ends.get(end).and_then(|later| pair(start, (*later)?)));
    }
    parts
}

#[cfg(test)]
mod fuzz {
    const SEEDS: &[&str] = &[
        "It's order A1001,  shipped.\r\n\n\t  WE'LL see   ",
        "订单已经发货，请耐心等待。\u{3000}\u{3000}ＡＢＣ１２３４ こんにちは 안녕 🙂👩‍👩‍👧",
        "parseHTTPResponse(_self,ABc) \"Quoted\"-word café DON'T a.b/C\\nd ~x",
        "fn main() {\n    let x = [1, 22, 333333]; // ==== <|endoftext|>\n}\n",
        "Ünïcödé e\u{301} ПРИВЕТмир ǅ مرحبا\u{a0}\u{a0}नमस्ते aaaaaaaaaaaaaaaaaaaaaaa/\n/",
    ];

    #[test]
    fn counts_equal_tiktokens() {
        let encoding = tiktoken_rs::o200k_base_singleton();
        paddock_fuzz::text!(5000, SEEDS, |text| {
            assert_eq!(super::count(text), encoding.count_ordinary(text), "{text:?}");
            Some(())
        });
    }
}
