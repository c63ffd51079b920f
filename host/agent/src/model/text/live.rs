//! Passes a reply's text on while it streams, and holds back whatever may prove to be markup.

use super::lenient::decode_prefix;
use super::markup::answer_opening;
use super::{CALL_OPENINGS, pattern};

/// In lower case. A line that starts with one of these is not for the user.
const LABELS: [&str; 6] =
    ["thought:", "action:", "final answer:", "**action", "**final answer", "observation:"];
/// How much of a reply is awaited to see whether it opens a JSON answer.
const OPENING_BYTES: usize = 64;

pub(in crate::model) struct Live<'a> {
    native: bool,
    on_text: &'a (dyn Fn(&str) + Sync),
    state: State,
    /// Received, and not yet judged.
    pending: String,
    /// Judged to be text, but only white space so far.
    space: String,
    shown: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Opening,
    Thinking,
    Prose {
        line_start: bool,
    },
    /// Inside the string of `{"answer": "…`.
    Answer,
    /// Nothing more is shown until the whole reply has been read.
    Held,
}

impl<'a> Live<'a> {
    pub(in crate::model) fn new(native: bool, on_text: &'a (dyn Fn(&str) + Sync)) -> Self {
        let (pending, space, shown) = Default::default();
        Self { native, on_text, state: State::Opening, pending, space, shown }
    }

    pub(in crate::model) fn push(&mut self, piece: &str) {
        if self.state == State::Held {
            return;
        }
        self.pending.push_str(piece);
        loop {
            let before = self.state;
            let (used, state) = match before {
                State::Opening => self.opening(),
                State::Thinking => self.thinking(),
                State::Prose { line_start } => self.prose(line_start),
                State::Answer => self.answer(),
                State::Held => return,
            };
            self.pending.drain(..used);
            self.state = state;
            if state == before {
                return;
            }
        }
    }

    /// Shows the part of the reply's final text that has not been shown.
    pub(in crate::model) fn finish(self, text: &str) {
        match text.strip_prefix(&self.shown) {
            Some("") => {}
            Some(rest) => (self.on_text)(rest),
            None if text.is_empty() || text.trim() == self.shown => {}
            None => (self.on_text)(&format!(
                "\n{}",
                text.trim_start().strip_prefix(&self.shown).unwrap_or(text)
            )),
        }
    }

    fn opening(&self) -> (usize, State) {
        let text = self.pending.trim_start();
        let blank = self.pending.len() - text.len();
        if text.starts_with("<think>") || text.starts_with("<thinking>") {
            return (blank, State::Thinking);
        }
        if "<thinking>".starts_with(text) {
            return (blank, State::Opening);
        }
        if self.native && CALL_OPENINGS.iter().any(|opening| text.starts_with(opening)) {
            return (0, State::Held);
        }
        if self.native && CALL_OPENINGS.iter().any(|opening| opening.starts_with(text)) {
            return (blank, State::Opening);
        }
        if self.native || !text.starts_with('{') {
            return (blank, State::Prose { line_start: true });
        }
        match answer_opening(text) {
            Some(opening) => (blank + opening, State::Answer),
            None if text.len() < OPENING_BYTES => (blank, State::Opening),
            None => (0, State::Held),
        }
    }

    fn thinking(&self) -> (usize, State) {
        match pattern!("</think(?:ing)?>").find(&self.pending) {
            Some(close) => (close.end(), State::Opening),
            None => {
                let undecided = self.pending.len().saturating_sub("</thinking>".len());
                (self.pending.floor_char_boundary(undecided), State::Thinking)
            }
        }
    }

    fn prose(&mut self, mut line_start: bool) -> (usize, State) {
        let mut outcome = None;
        for (at, c) in self.pending.char_indices().filter(|_| !self.native) {
            let rest = &self.pending.as_bytes()[at..];
            let agrees =
                |marker: &&&str| marker.bytes().zip(rest).all(|(a, b)| a.eq_ignore_ascii_case(b));
            let anywhere = ["{", "[{", "[ ", "[\n", "```", "<tool_", "</think"].iter();
            if let Some(marker) = anywhere.chain(LABELS.iter().filter(|_| line_start)).find(agrees)
            {
                let state = if rest.len() < marker.len() {
                    State::Prose { line_start }
                } else {
                    State::Held
                };
                outcome = Some((at, state));
                break;
            }
            line_start = c == '\n';
        }
        let (used, state) = outcome.unwrap_or((self.pending.len(), State::Prose { line_start }));
        let text = self.pending[..used].to_owned();
        self.show(&text);
        (used, state)
    }

    fn answer(&mut self) -> (usize, State) {
        let (text, used) = decode_prefix(&self.pending);
        self.show(&text);
        // What is left is the closing quote, or an escape that is unfinished or that JSON lacks.
        let rest = &self.pending[used..];
        let over = rest.starts_with('"') || rest.len() >= r"\ud83d\ude42".len();
        (used, if over { State::Held } else { State::Answer })
    }

    /// White space waits for the next word, because the final text may not end with it.
    fn show(&mut self, text: &str) {
        let words = text.trim_end();
        if !words.is_empty() {
            let piece = std::mem::take(&mut self.space) + words;
            (self.on_text)(&piece);
            self.shown.push_str(&piece);
        }
        self.space.push_str(&text[words.len()..]);
    }
}
