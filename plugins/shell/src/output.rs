//! The text that the model reads: stdout, stderr, notes, and the exit status last.

use std::fmt::Write;

/// The most bytes that are kept of stdout, and of stderr.
const MAX_STREAM: usize = 96 << 10;
const MAX_NOTE: usize = 2 << 10;
const MAX_NOTES: usize = 20;

/// Messages that must reach the model wherever the script sends stderr.
#[derive(Default)]
pub(crate) struct Notes {
    kept: Vec<String>,
    overflowed: bool,
}

impl Notes {
    /// Keeps a note, unless it is a repeat.
    pub(crate) fn add(&mut self, note: &str) {
        let note = shorten(note.trim_end().as_bytes(), MAX_NOTE);
        if self.kept.contains(&note) {
            return;
        }
        if self.kept.len() < MAX_NOTES {
            self.kept.push(note);
        } else {
            self.overflowed = true;
        }
    }

    /// Adds a line for each note that `text` does not show yet.
    pub(crate) fn append_to(&self, text: &mut String) {
        let overflow = self.overflowed.then_some("further notes were left out");
        let notes = self.kept.iter().map(String::as_str).filter(|note| !text.contains(note));
        for note in notes.chain(overflow).collect::<Vec<&str>>() {
            end_line(text);
            let _ = write!(text, "paddock: {note}");
        }
    }
}

/// The result of a script that ran to its end.
pub(crate) fn render(stdout: &[u8], stderr: &[u8], status: i32, notes: &Notes) -> String {
    let mut text = shorten(stdout, MAX_STREAM);
    if !stderr.is_empty() {
        end_line(&mut text);
        text.push_str("stderr:\n");
        text.push_str(&shorten(stderr, MAX_STREAM));
    }
    notes.append_to(&mut text);
    end_line(&mut text);
    let _ = write!(text, "exit status {status}");
    text
}

/// Adds a newline to text that lacks its last one.
pub(crate) fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

/// Keeps the start and the end of long output, in whole lines unless they are very long.
fn shorten(bytes: &[u8], limit: usize) -> String {
    if bytes.len() <= limit {
        return decode(bytes);
    }
    let half = limit / 2;
    let is_newline = |byte: &u8| *byte == b'\n';
    let (start, end) = (&bytes[..half], &bytes[bytes.len() - half..]);
    let last_break = start.iter().rposition(is_newline).filter(|at| *at > half / 2);
    let first_break = end.iter().position(is_newline).filter(|at| *at < half / 2);
    let start = last_break.map_or(start, |at| &start[..=at]);
    let end = first_break.map_or(end, |at| &end[at + 1..]);

    let mut text = decode(start);
    end_line(&mut text);
    let cut = bytes.len() - start.len() - end.len();
    let _ = writeln!(text, "[{cut} bytes were cut here. Use grep, head or tail to see less.]");
    text + &decode(end)
}

/// NUL is replaced like invalid UTF-8, since many servers and databases refuse it in text.
fn decode(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_status_comes_last() {
        let none = Notes::default();
        assert_eq!(render(b"", b"", 0, &none), "exit status 0");
        assert_eq!(render(b"a\n", b"", 0, &none), "a\nexit status 0");
        assert_eq!(render(b"a", b"b", 2, &none), "a\nstderr:\nb\nexit status 2");
        assert_eq!(render(b"\0\xff", b"", 0, &none), "\u{fffd}\u{fffd}\nexit status 0");
    }

    #[test]
    fn each_note_is_shown_once() {
        let mut notes = Notes::default();
        for note in ["refused", "too slow", "too slow"] {
            notes.add(note);
        }
        let text = render(b"", b"cargo: refused\n", 126, &notes);
        assert_eq!(text, "stderr:\ncargo: refused\npaddock: too slow\nexit status 126");
    }

    #[test]
    fn long_output_loses_its_middle() {
        let lines: String = (10..100).map(|number| format!("line {number}\n")).collect();
        assert_eq!(
            shorten(lines.as_bytes(), 40),
            "line 10\nline 11\n[688 bytes were cut here. Use grep, head or tail to see less.]\n\
             line 98\nline 99\n"
        );
    }

    #[test]
    fn the_worst_result_fits_the_hosts_limit() {
        let mut notes = Notes::default();
        (0..100).for_each(|number| notes.add(&format!("{number}{}", "\0".repeat(9999))));
        let binary = vec![0xff; 4 << 20];
        assert!(render(&binary, &binary, 0, &notes).len() < 768 << 10);
    }
}
