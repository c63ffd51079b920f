//! The line that a person is typing during a turn. The line editor cannot be used then, since it
//! cannot be interrupted when an ask needs the keyboard.

use std::mem::take;

const ESCAPE: u8 = 0x1b;
const CTRL_D: u8 = 0x04;
const CTRL_U: u8 = 0x15;
const CTRL_W: u8 = 0x17;

/// Turns the terminal's bytes into finished lines.
#[derive(Default)]
pub(super) struct Draft {
    /// UTF-8, of which the last character may be incomplete.
    text: Vec<u8>,
    /// The escape sequence that is being read, without its first byte.
    sequence: Option<Vec<u8>>,
    pasting: bool,
}

impl Draft {
    /// Takes in one byte, and returns the line that it finishes.
    pub(super) fn push(&mut self, byte: u8) -> Option<String> {
        if let Some(sequence) = self.sequence.take() {
            return self.continue_sequence(sequence, byte);
        }
        match byte {
            ESCAPE => self.sequence = Some(Vec::new()),
            _ if self.pasting => self.text.push(byte),
            b'\n' | b'\r' if self.text.pop_if(|last| *last == b'\\').is_some() => {
                self.text.push(b'\n');
            }
            b'\n' | b'\r' => return Some(take(self).text()),
            CTRL_D if self.text.is_empty() => return Some("/exit".to_owned()),
            CTRL_U => self.text.clear(),
            CTRL_W => {
                let space = self.text.trim_ascii_end().iter().rposition(u8::is_ascii_whitespace);
                self.text.truncate(space.map_or(0, |at| at + 1));
            }
            0x7f | 0x08 => {
                let mut text = self.text();
                text.pop();
                self.text = text.into_bytes();
            }
            b'\t' | b' '.. => self.text.push(byte),
            _ => {}
        }
        None
    }

    fn continue_sequence(&mut self, mut sequence: Vec<u8>, byte: u8) -> Option<String> {
        sequence.push(byte);
        match sequence.as_slice() {
            b"\n" | b"\r" => self.text.push(b'\n'),
            b"[200~" => self.pasting = true,
            b"[201~" => self.pasting = false,
            b"[" | b"O" | [b'[', .., b' '..=b'?'] => self.sequence = Some(sequence),
            // The Escape key was pressed on its own.
            [_] => return self.push(byte),
            // Arrows and function keys do nothing here.
            _ => {}
        }
        None
    }

    /// Whether a line has been begun.
    pub(super) fn is_open(&self) -> bool {
        self.pasting || !self.text.is_empty()
    }

    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.text).replace("\r\n", "\n").replace('\r', "\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_edit_the_line_and_a_paste_never_ends_it() {
        for (keys, lines) in [
            ("one\ntwo\rthree", &["one", "two"][..]),
            ("订单x\x7f\x7f购\n", &["订购"]),
            ("wrong\x15use the old \x17new\n", &["use the new"]),
            ("a\x1b[A\x1b[1;5C\x1bOPb\x1bc\n", &["abc"]),
            ("a\\\nb\x1b\rc\n", &["a\nb\nc"]),
            ("\x1b[200~y\r\ny\\\n\x1b[201~!\n", &["y\ny\\\n!"]),
            ("a\x04\n\x04", &["a", "/exit"]),
        ] {
            let mut draft = Draft::default();
            let finished: Vec<_> = keys.bytes().filter_map(|byte| draft.push(byte)).collect();
            assert_eq!(finished, lines, "{keys:?}");
        }
    }
}
