//! The last rows of the terminal, which are redrawn while everything else scrolls past above them.

use std::convert::Infallible;
use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use console::{AnsiCodeIterator, Term, measure_text_width, style};
use parking_lot::Mutex;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

static FOOTER: Mutex<Footer> =
    Mutex::new(Footer { reply: Vec::new(), activity: None, input: None, rows: 0 });

/// What is shown, from top to bottom. Callers make untrusted text inert.
struct Footer {
    reply: Vec<String>,
    activity: Option<(String, Instant)>,
    input: Option<String>,
    /// How many rows are on the screen. The cursor is in the last of them.
    rows: usize,
}

/// Whether stderr is a terminal that can redraw. Elsewhere the footer is never shown.
pub(crate) fn is_available() -> bool {
    static AVAILABLE: LazyLock<bool> =
        LazyLock::new(|| io::stderr().is_terminal() && !console::is_dumb());
    *AVAILABLE
}

/// The terminal's columns.
pub(crate) fn width() -> usize {
    Term::stderr().size().1.into()
}

/// Shows the end of a reply that is still streaming in.
pub(crate) fn set_reply(lines: Vec<String>) {
    redraw(|footer| footer.reply = lines);
}

/// Shows a spinner with this text, or takes it away.
pub(crate) fn set_activity(text: Option<String>) {
    if text.is_some() || FOOTER.lock().activity.is_some() {
        redraw(|footer| footer.activity = text.map(|text| (text, Instant::now())));
    }
}

/// Shows what the person is typing.
pub(crate) fn set_input(text: Option<String>) {
    redraw(|footer| footer.input = text);
}

/// Turns the spinner for as long as it is polled.
pub(crate) async fn animate() -> Infallible {
    loop {
        tokio::time::sleep(Duration::from_millis(100)).await;
        if FOOTER.lock().activity.is_some() {
            redraw(|_| ());
        }
    }
}

/// Takes the footer off the screen while `write` adds whole lines to it.
pub(crate) fn above<T>(write: impl FnOnce() -> T) -> T {
    let mut footer = FOOTER.lock();
    send(&footer.erase());
    let written = write();
    send(&footer.draw());
    written
}

fn redraw(change: impl FnOnce(&mut Footer)) {
    if is_available() {
        let mut footer = FOOTER.lock();
        change(&mut footer);
        send(&(footer.erase() + &footer.draw()));
    }
}

fn send(text: &str) {
    // There is nowhere left to report a failure of stderr.
    let _ = io::stderr().write_all(text.as_bytes());
}

impl Footer {
    fn erase(&mut self) -> String {
        match std::mem::take(&mut self.rows) {
            0 => String::new(),
            1 => "\r\x1b[J".to_owned(),
            rows => format!("\r\x1b[{}A\x1b[J", rows - 1),
        }
    }

    fn draw(&mut self) -> String {
        let spinner = self.activity.as_ref().map(|(text, since)| {
            let elapsed = since.elapsed();
            let frame = SPINNER[elapsed.subsec_millis() as usize / 100];
            style(format!("{frame} {text} {}s", elapsed.as_secs())).dim().for_stderr().to_string()
        });
        let lines: Vec<_> = self.reply.iter().chain(&spinner).chain(&self.input).collect();
        if lines.is_empty() {
            return String::new();
        }
        // The cursor cannot return to a row that has scrolled off the screen.
        let most = usize::from(Term::stderr().size().0).saturating_sub(1).max(1);
        let width = width().saturating_sub(1);
        let last = &lines[lines.len().saturating_sub(most)..];
        let rows: Vec<_> = last.iter().flat_map(|line| rows(line, width)).collect();
        self.rows = rows.len().min(most);
        rows[rows.len() - self.rows..].join("\n")
    }
}

/// `line` in rows of at most `width` columns, so that the terminal wraps none of them.
fn rows(line: &str, width: usize) -> Vec<String> {
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
    for (piece, is_code) in AnsiCodeIterator::new(&line.replace('\t', "    ")) {
        if is_code {
            row += piece;
            continue;
        }
        for character in piece.chars() {
            let columns = measure_text_width(character.encode_utf8(&mut [0; 4]));
            if used + columns > width {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
            row.push(character);
            used += columns;
        }
    }
    rows.push(row);
    rows
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_are_measured_in_columns() {
        assert_eq!(super::rows("\x1b[1ma订单\x1b[0mbc", 4), ["\x1b[1ma订", "单\x1b[0mbc"]);
    }
}
