//! Showing part of a long line.

/// `line` if it has at most `width` characters, or else that many around the byte at `offset`.
pub(crate) fn excerpt(line: &str, offset: usize, width: usize) -> String {
    let back = |from: usize, count| {
        line[..from].char_indices().rev().take(count).last().map_or(from, |(at, _)| at)
    };
    let start = back(line.floor_char_boundary(offset), width / 4).min(back(line.len(), width));
    let end = line[start..].char_indices().nth(width).map_or(line.len(), |(at, _)| start + at);
    let mark = |is_cut| if is_cut { "…" } else { "" };
    [mark(start > 0), &line[start..end], mark(end < line.len())].concat()
}
