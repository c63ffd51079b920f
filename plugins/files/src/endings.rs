//! Giving new text the line endings of the text that it replaces.

use std::collections::{BTreeMap, VecDeque};

const LF: &str = "\n";
const CRLF: &str = "\r\n";

/// `text` with LF for each CRLF.
pub(crate) fn plain(text: &str) -> String {
    text.replace(CRLF, LF)
}

/// The ending of most lines of `text`, if any line has one.
pub(crate) fn usual(text: &str) -> Option<&'static str> {
    match (text.matches('\n').count(), text.matches(CRLF).count()) {
        (0, _) => text.contains('\r').then_some("\r"),
        (all, crlf) => Some(if crlf * 2 >= all { CRLF } else { LF }),
    }
}

/// `new` with the line endings of `old`.
///
/// Where `old` has both kinds, a line that it has too keeps its ending. Any other gets that of
/// the line in its place if no line was added or removed, and otherwise the usual one.
pub(crate) fn like(old: &str, new: &str) -> String {
    let Some(usual) = usual(old) else { return new.to_owned() };
    if lines(old).all(|(_, ending)| ending == usual) {
        return plain(new).replace(LF, usual);
    }

    let mut known: BTreeMap<_, VecDeque<_>> = BTreeMap::new();
    for (line, _) in lines(old).filter(|(_, ending)| *ending != usual) {
        known.entry(line).or_default();
    }
    for (line, ending) in lines(old) {
        known.entry(line).and_modify(|endings| endings.push_back(ending));
    }
    let mut in_place = (lines(old).count() == lines(new).count()).then(|| lines(old));
    let mut text = String::with_capacity(new.len());
    for (line, _) in lines(new) {
        let placed = in_place.as_mut().and_then(Iterator::next).map(|(_, ending)| ending);
        let own = known.get_mut(line).and_then(VecDeque::pop_front);
        text.extend([line, own.or(placed).unwrap_or(usual)]);
    }
    text + new.rsplit('\n').next().unwrap_or_default()
}

/// Each line that has an ending, and that ending.
fn lines(text: &str) -> impl Iterator<Item = (&str, &'static str)> {
    text.split_inclusive('\n').filter_map(|line| {
        [CRLF, LF].into_iter().find_map(|ending| Some((line.strip_suffix(ending)?, ending)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_text_gets_the_endings_of_the_old() {
        for (old, new, expected) in [
            ("a\r\nb\r\n", "x\ny\r\nz", "x\r\ny\r\nz"),
            ("a\nb\n", "x\r\ny\r\n", "x\ny\n"),
            ("a\rb\r", "x\ny\n", "x\ry\r"),
            ("no ending", "x\r\ny\n", "x\r\ny\n"),
            ("a\r\nb\nc\r\n", "a\nB\nc\n", "a\r\nB\nc\r\n"),
            ("h\r\n\"a\nb\"\r\n", "h\nnew\n\"a\nb\"\nend", "h\r\nnew\r\n\"a\nb\"\r\nend"),
            ("\r\n\n\r\n", "x\n\n\n\n", "x\r\n\r\n\n\r\n"),
        ] {
            assert_eq!(like(old, new), expected, "{old:?}");
        }
    }
}
