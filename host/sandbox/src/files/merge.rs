//! Fits a change set to files that others have changed since it was staged.

use std::ops::Range;
use std::time::{Duration, Instant};

use paddock_policy::GuestPath;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};

use super::change_set::{ChangeSet, Content, Edit, Item};
use super::overlay::{Node, Reader};
use super::tree::Tree;

/// No larger file is merged.
pub(super) const MAX_BYTES: u64 = 16 << 20;
/// After this long on one diff its hunks grow, and so are more likely to overlap.
const TIME_LIMIT: Duration = Duration::from_millis(500);

/// `changes`, applied to the files as they are now, and without the new folders that now exist.
/// What cannot be merged is left as it is, for the commit to refuse.
pub(super) fn rebase(tree: &Tree, changes: &ChangeSet) -> ChangeSet {
    let mut disk = Reader::new(tree);
    let mut edits = changes.edits().to_vec();
    edits.retain(|edit| match edit {
        Edit::Create(Item { path, mode: None, content: None }) => {
            !matches!(disk.stat(path), Ok(Some(Node::Folder)))
        }
        _ => true,
    });
    for edit in &mut edits {
        if let Edit::Rewrite { from, before, after, .. } = edit
            && let Some(now) = read(&mut disk, from).filter(|now| now != before.bytes())
            && let Some(merged) = merge(before.bytes(), &now, after.bytes())
        {
            (*before, *after) = (Content::from(now), Content::from(merged));
        }
    }
    ChangeSet::new(edits)
}

fn read(disk: &mut Reader, path: &GuestPath) -> Option<Vec<u8>> {
    disk.read(path, MAX_BYTES + 1).ok()
}

/// Lines of the base, and those that take their place.
struct Hunk<'a> {
    old: Range<usize>,
    new: &'a [&'a [u8]],
}

/// The text with the edits of both sides, unless they change the same line or add at the same place.
///
/// `similar::TextMerge` is not used, since like git it refuses edits of neighbouring lines. It also
/// takes two equal edits for one, which would lose one of two increments of a counter.
fn merge(base: &[u8], theirs: &[u8], ours: &[u8]) -> Option<Vec<u8>> {
    let (base, theirs, ours) = (lines(base)?, lines(theirs)?, lines(ours)?);
    let mut hunks: Vec<_> = diff(&base, &theirs).chain(diff(&base, &ours)).collect();
    hunks.sort_by_key(|hunk| (hunk.old.start, hunk.old.end));
    let overlap = |[a, b]: &[Hunk<'_>; 2]| a.old.end > b.old.start || a.old == b.old;
    if hunks.array_windows().any(overlap) {
        return None;
    }
    let (mut merged, mut next) = (Vec::<&[u8]>::new(), 0);
    for Hunk { old, new } in hunks {
        merged.extend(base[next..old.start].iter().chain(new));
        next = old.end;
    }
    merged.extend(&base[next..]);
    // One side may have taken the line feed off the last line, and the other added after it.
    merged.iter().rev().skip(1).all(|line| line.ends_with(b"\n")).then(|| merged.concat())
}

/// The lines with their endings, unless `content` is binary or too large.
fn lines(content: &[u8]) -> Option<Vec<&[u8]>> {
    (content.len() as u64 <= MAX_BYTES && !content.contains(&0))
        .then(|| content.split_inclusive(|byte| *byte == b'\n').collect())
}

fn diff<'a>(old: &[&'a [u8]], new: &'a [&'a [u8]]) -> impl Iterator<Item = Hunk<'a>> + use<'a> {
    let deadline = Some(Instant::now() + TIME_LIMIT);
    (capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline).into_iter())
        .filter(|op| op.tag() != DiffTag::Equal)
        .map(|op: DiffOp| Hunk { old: op.old_range(), new: &new[op.new_range()] })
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
        assert_eq!(merge("a\nb\n", "a\nx\nb\n", "a\nB\n").unwrap(), "a\nx\nB\n");
        assert_eq!(merge("a\nb\n", "b\n", "a\n").unwrap(), "");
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
    fn edits_of_different_lines_all_arrive() {
        let mut random = StdRng::seed_from_u64(15);
        for _ in 0..300 {
            let [mut base, mut theirs, mut ours, mut both] = [const { String::new() }; 4];
            for number in 0..random.random_range(0..20) {
                let line = format!("{number}\n");
                let edited = format!("new {number}\n").repeat(random.random_range(0..3));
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
