//! Bounding the memory that one line takes.

use std::io::{self, Read};

use crate::MIB;

/// About how much of a line is kept.
pub(crate) const MAX_LINE: usize = 16 * MIB;

/// Reads a text without the ends of its overlong lines.
pub(crate) struct ShortLines<R> {
    text: R,
    /// How much of the current line has been passed on.
    length: usize,
    pub(crate) has_cut: bool,
}

impl<R> ShortLines<R> {
    pub(crate) fn new(text: R) -> Self {
        Self { text, length: 0, has_cut: false }
    }
}

impl<R: Read> Read for ShortLines<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut read = self.text.read(buffer)?;
        while self.length >= MAX_LINE && read > 0 && buffer[0] != b'\n' {
            self.has_cut = true;
            read = match memchr::memchr(b'\n', &buffer[..read]) {
                Some(end) => {
                    buffer.copy_within(end..read, 0);
                    read - end
                }
                None => self.text.read(buffer)?,
            };
        }
        let last_break = memchr::memrchr(b'\n', &buffer[..read]);
        self.length = last_break.map_or(self.length + read, |at| read - at - 1);
        Ok(read)
    }
}
