//! A three-way merge of lines, which refuses whenever it could put an edit in the wrong place.
//!
//! `similar::TextMerge` is not used, since like git it refuses edits of neighbouring lines. It also
//! takes two equal edits for one, which would lose one of two increments of a counter.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// No larger file is merged.
pub(super) const MAX_BYTES: u64 = 16 << 20;
/// Nor is one in which a side has more hunks, or a hunk that could lie this many lines further on.
const MAX_HUNKS: usize = 2_000;
/// After this long on one diff its hunks grow, and so are more likely to overlap.
const TIME_LIMIT: Duration = Duration::from_millis(500);

type Line<'a> = &'a [u8];

/// Lines of the base, and those that take their place.
struct Hunk<'a> {
    old: Range<usize>,
    new: &'a [Line<'a>],
    /// `old`, widened to wherever the hunk could lie as well, since the lines around it repeat.
    reach: Range<usize>,
}

/// The text with the edits of both sides, unless they overlap.
pub(super) fn merge(base: &[u8], theirs: &[u8], ours: &[u8]) -> Option<Vec<u8>> {
    let (base, theirs, ours) = (lines(base)?, lines(theirs)?, lines(ours)?);
    let (theirs, ours) = (diff(&base, &theirs)?, diff(&base, &ours)?);
    if theirs.iter().any(|a| ours.iter().any(|b| a.overlaps(b)))
        || may_be_misplaced(&base, &ours, &theirs)
        || may_be_misplaced(&base, &theirs, &ours)
    {
        return None;
    }
    let mut hunks: Vec<_> = theirs.into_iter().chain(ours).collect();
    hunks.sort_by_key(|hunk| (hunk.old.start, hunk.old.end));
    let (mut merged, mut next) = (Vec::<Line<'_>>::new(), 0);
    for Hunk { old, new, .. } in hunks {
        merged.extend(base.get(next..old.start)?.iter().chain(new));
        next = old.end;
    }
    merged.extend(base.get(next..)?);
    Some(merged.concat())
}

/// The lines with their endings, unless `content` is binary or too large.
fn lines(content: &[u8]) -> Option<Vec<Line<'_>>> {
    (content.len() as u64 <= MAX_BYTES && !content.contains(&0))
        .then(|| content.split_inclusive(|byte| *byte == b'\n').collect())
}

fn diff<'a>(base: &[Line<'a>], side: &'a [Line<'a>]) -> Option<Vec<Hunk<'a>>> {
    let deadline = Some(Instant::now() + TIME_LIMIT);
    let mut ops = capture_diff_slices_deadline(Algorithm::Myers, base, side, deadline);
    ops.retain(|op| op.tag() != DiffTag::Equal);
    let hunks = ops.iter().map(|op| Hunk::new(base, op.old_range(), &side[op.new_range()]));
    (ops.len() <= MAX_HUNKS).then(|| hunks.collect())?
}

/// Whether all the lines that place one of `hunks` also occur among those that `others` remove.
/// The other side may then have removed the hunk's real place, and kept a copy of it.
fn may_be_misplaced(base: &[Line<'_>], hunks: &[Hunk<'_>], others: &[Hunk<'_>]) -> bool {
    let removed: HashSet<_> = others.iter().flat_map(|it| &base[it.old.clone()]).collect();
    hunks.iter().any(|Hunk { old, .. }| {
        let neighbours = old.start.saturating_sub(1)..base.len().min(old.end + 1);
        let place = if old.is_empty() { neighbours } else { old.clone() };
        !removed.is_empty() && base[place].iter().all(|line| removed.contains(line))
    })
}

impl<'a> Hunk<'a> {
    fn new(base: &[Line<'a>], old: Range<usize>, new: &'a [Line<'a>]) -> Option<Self> {
        // Only lines that are purely added or purely removed can slide.
        let sliding = match (&base[old.clone()], new) {
            ([], lines) | (lines, []) => lines,
            _ => &[],
        };
        let up = matching(base[..old.start].iter().rev(), sliding.iter().rev().cycle())?;
        let down = matching(base[old.end..].iter(), sliding.iter().cycle())?;
        Some(Self { reach: old.start - up..old.end + down, old, new })
    }

    /// Hunks may be neighbours only if both replace line for line, which leaves no doubt about
    /// what belongs where.
    fn overlaps(&self, other: &Self) -> bool {
        let (a, b) = (&self.reach, &other.reach);
        if [self, other].iter().all(|hunk| hunk.old.len() == hunk.new.len()) {
            a.start < b.end && b.start < a.end
        } else {
            a.start <= b.end && b.start <= a.end
        }
    }
}

/// For how many lines the two agree, unless that is too many to count.
fn matching<T: PartialEq>(a: impl Iterator<Item = T>, b: impl Iterator<Item = T>) -> Option<usize> {
    let count = a.zip(b).take(MAX_HUNKS).take_while(|(a, b)| a == b).count();
    (count < MAX_HUNKS).then_some(count)
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    fn merge(base: &str, theirs: &str, ours: &str) -> Option<String> {
        let merged = super::merge(base.as_bytes(), theirs.as_bytes(), ours.as_bytes());
        assert_eq!(merged, super::merge(base.as_bytes(), ours.as_bytes(), theirs.as_bytes()));
        merged.map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn edits_of_neighbouring_lines_merge() {
        assert_eq!(merge("a\r\nb", "A\r\nb", "a\r\nB").unwrap(), "A\r\nB");
        assert_eq!(merge("a\nb\nc\n", "x\na\nb\nc\n", "a\nb\n").unwrap(), "x\na\nb\n");
    }

    #[test]
    fn overlapping_edits_do_not() {
        let cases = [
            ("a b\n", "A b\n", "a B\n"),
            ("1\n", "2\n", "2\n"),
            ("a\n", "a\nx\n", "a\ny\n"),
            ("a\nb\n", "", "a\nx\nb\n"),
            ("a\n", "a", "a\nb\n"),
            ("\0\na\nb\n", "\0\nA\nb\n", "\0\na\nB\n"),
        ];
        for (base, theirs, ours) in cases {
            assert_eq!(merge(base, theirs, ours), None, "{base:?}");
        }
    }

    #[test]
    fn no_edit_is_placed_by_a_guess_among_lines_that_repeat() {
        // Each letter is a line.
        let cases = [
            ("rfArfB", "rfB", "rtArfB"),
            ("rfxArfxB", "rfxC", "rtxArfxB"),
            ("a1b2", "a1", "a1b2x"),
            ("hxxt", "Hxt", "hxt"),
            ("hxxxt", "Hxxt", "hxxt"),
            ("hxt", "Hxxt", "hxxt"),
        ];
        let text = |letters: &str| letters.chars().flat_map(|c| [c, '\n']).collect::<String>();
        for (base, theirs, ours) in cases {
            assert_eq!(merge(&text(base), &text(theirs), &text(ours)), None, "{base}");
        }
    }

    #[test]
    fn edits_of_different_lines_all_arrive() {
        let mut random = StdRng::seed_from_u64(15);
        for _ in 0..300 {
            let [mut base, mut theirs, mut ours, mut both] = [const { String::new() }; 4];
            let line_for_line = random.random();
            for number in 0..random.random_range(1..20) {
                let (gap, lines) = match line_for_line {
                    true => (String::new(), 1),
                    false => (format!("gap {number}\n"), random.random_range(0..3)),
                };
                let line = format!("{number}\n{gap}");
                let edited = format!("new {number}\n").repeat(lines) + &gap;
                let side = random.random_range(0..3);
                base += &line;
                theirs += if side == 1 { &edited } else { &line };
                ours += if side == 2 { &edited } else { &line };
                both += if side == 0 { &line } else { &edited };
            }
            assert_eq!(merge(&base, &theirs, &ours), Some(both));
        }
    }
}
