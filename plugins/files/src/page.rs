//! Taking one page from a text of any size.

use std::io::{self, BufRead, Read};

use crate::{BOM, KIB, MIB};

/// The most that is given in one piece. The host cuts a longer result by default.
const MAX_WHOLE: usize = MIB;
/// How much of anything longer is given at a time.
const PAGE: usize = 64 * KIB;

/// The part of a text that was asked for.
pub(crate) struct Selection {
    pub(crate) start_line: u64,
    pub(crate) end_line: u64,
    /// Where an earlier page ended, in bytes of UTF-8 from the start of the text.
    pub(crate) start_byte: Option<u64>,
    pub(crate) line_numbers: bool,
}

/// A place in a text.
#[derive(Clone, Copy)]
pub(crate) struct Position {
    pub(crate) byte: u64,
    /// Counted from 1.
    pub(crate) line: u64,
    pub(crate) is_line_start: bool,
}

pub(crate) enum Page {
    /// All that was asked for.
    Last(String),
    /// The start of it, and where the rest begins.
    Cut(String, Position),
    /// The text ends here, before the selection.
    PastEnd(Position),
    NotText,
}

impl Position {
    fn pass(&mut self, bytes: &[u8]) {
        self.byte += bytes.len() as u64;
        self.line += memchr::memchr_iter(b'\n', bytes).count() as u64;
        self.is_line_start = bytes.last().map_or(self.is_line_start, |&byte| byte == b'\n');
    }
}

impl Selection {
    pub(crate) fn page(&self, text: &mut dyn BufRead) -> io::Result<Page> {
        let mut at = self.skip(text)?;
        if text.fill_buf()?.is_empty() && (self.start_line > 1 || self.start_byte > Some(0)) {
            return Ok(Page::PastEnd(at));
        }
        let limit = if self.start_byte.is_some() { PAGE } else { MAX_WHOLE };
        let mut bytes = Vec::new();
        let mut text = text.take(limit as u64 + 1);
        for _ in at.line..=self.end_line {
            if text.read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
        }

        if bytes.len() <= limit {
            match self.render(&bytes, at) {
                Some(text) if text.len() > MAX_WHOLE => {}
                text => return Ok(text.map_or(Page::NotText, Page::Last)),
            }
        }
        let bytes = &bytes[..page_end(&bytes)];
        let Some(text) = self.render(bytes, at) else { return Ok(Page::NotText) };
        at.pass(bytes);
        Ok(Page::Cut(text, at))
    }

    /// Streams past all that comes before the selection, and on to the start of a character.
    fn skip(&self, text: &mut dyn BufRead) -> io::Result<Position> {
        let mut at = Position { byte: 0, line: 1, is_line_start: true };
        loop {
            let chunk = text.fill_buf()?;
            let bytes_left = self.start_byte.unwrap_or(0).saturating_sub(at.byte);
            let length = if bytes_left > 0 {
                bytes_left.min(chunk.len() as u64) as usize
            } else if at.line < self.start_line {
                let lines_left = (self.start_line - at.line).min(chunk.len() as u64 + 1) as usize;
                let end = memchr::memchr_iter(b'\n', chunk).nth(lines_left - 1);
                end.map_or(chunk.len(), |end| end + 1)
            } else {
                chunk.iter().take_while(|&&byte| !at.is_line_start && continues(byte)).count()
            };
            if length == 0 {
                return Ok(at);
            }
            at.pass(&chunk[..length]);
            text.consume(length);
        }
    }

    /// `None` if the bytes are not text.
    fn render(&self, bytes: &[u8], start: Position) -> Option<String> {
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))?;
        if !self.line_numbers {
            return Some(text.to_owned());
        }
        let lines = (start.line..).zip(text.trim_start_matches(BOM).split_inclusive('\n'));
        Some(lines.map(|(number, line)| format!("{number}\t{line}")).collect())
    }
}

/// Where the first page ends: after a line if one ends in its second half, or else a character.
fn page_end(bytes: &[u8]) -> usize {
    let ends = || (PAGE / 2..=PAGE.min(bytes.len() - 1)).rev();
    let after_line = ends().find(|&end| bytes[end - 1] == b'\n');
    after_line.or_else(|| ends().find(|&end| !continues(bytes[end]))).unwrap_or(bytes.len())
}

/// Whether a byte of UTF-8 is not the first of its character.
fn continues(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}
