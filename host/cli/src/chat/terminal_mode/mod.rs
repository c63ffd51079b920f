//! The settings of the terminal that the chat reads from.

use std::io::{self, Write};

use rustix::termios::{
    LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr,
};

use crate::footer;

/// The settings that the chat found. They are put back when this is dropped.
pub(crate) struct TerminalMode(Termios);

impl TerminalMode {
    /// `None` if stdin is no terminal.
    pub(crate) fn save() -> Option<Self> {
        tcgetattr(io::stdin()).ok().map(Self)
    }

    /// Has each key arrive at once, and marks pastes. Ctrl-C stays a signal.
    ///
    /// It does nothing if that is so already. A shell undoes it when it suspends the process.
    pub(crate) fn read_keys(&self) {
        if !tcgetattr(io::stdin()).is_ok_and(|now| now.local_modes.contains(LocalModes::ICANON)) {
            return;
        }
        let mut keys = self.0.clone();
        keys.local_modes -= LocalModes::ICANON;
        if footer::is_available() {
            keys.local_modes -= LocalModes::ECHO;
        }
        keys.special_codes[SpecialCodeIndex::VMIN] = 1;
        keys.special_codes[SpecialCodeIndex::VTIME] = 0;
        apply(&keys, "\x1b[?2004h");
    }

    pub(crate) fn restore(&self) {
        apply(&self.0, "\x1b[?2004l");
    }
}

impl Drop for TerminalMode {
    fn drop(&mut self) {
        self.restore();
    }
}

/// Only a terminal that has gone away refuses these, and the next read reports that.
fn apply(settings: &Termios, bracketed_paste: &str) {
    let _ = tcsetattr(io::stdin(), OptionalActions::Now, settings);
    if footer::is_available() {
        let _ = io::stderr().write_all(bracketed_paste.as_bytes());
    }
}
