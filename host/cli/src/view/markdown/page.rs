//! Rendered lines, and how they are wrapped.

use std::iter::{once, repeat};
use std::ops::Range;

use console::measure_text_width;

use crate::view::wrap;

/// A rendered text.
#[derive(Default)]
pub(super) struct Page {
    pub lines: Vec<Line>,
    /// How many of the lines no further text can change.
    pub settled: usize,
    pub width: usize,
}

/// A line before it is wrapped.
pub(super) struct Line {
    /// The margin of its first row, and that of the others. Code has only one row.
    pub margins: (String, Option<String>),
    pub text: String,
}

impl Page {
    /// The lines in `range`, wrapped.
    pub(super) fn rows(&self, range: Range<usize>) -> Vec<String> {
        let lines = self.lines.iter().take(range.end).skip(range.start);
        lines.flat_map(|line| line.rows(self.width)).collect()
    }
}

impl Line {
    fn rows(&self, width: usize) -> Vec<String> {
        let (first, Some(margin)) = &self.margins else {
            return vec![format!("{}{}", self.margins.0, self.text).trim_end().to_owned()];
        };
        let room = width.saturating_sub(measure_text_width(margin) + 1);
        let rows = once(first).chain(repeat(margin)).zip(wrap::rows(&self.text, room));
        rows.map(|(margin, row)| format!("{margin}{row}").trim_end().to_owned()).collect()
    }
}
