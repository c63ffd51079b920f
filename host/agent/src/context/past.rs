//! Writes the rounds of earlier turns into a request.

use std::borrow::Cow;

use crate::model::{ToolResult, Turn};
use crate::prompts::say;
use crate::run::{Message, PastResult, PastRound, Removal};

impl<'a> PastRound<'a> {
    /// The user's message that its turn began with.
    pub(super) fn opening(&self) -> Vec<Turn<'a>> {
        self.turn.opening.iter().filter_map(Message::turn).collect()
    }

    /// Its own messages.
    pub(super) fn body(&self) -> Vec<Turn<'a>> {
        self.messages.iter().filter_map(Message::turn).collect()
    }

    /// What it adds to a request that has the round before it.
    pub(super) fn turns(&self) -> Vec<Turn<'a>> {
        if self.index == 0 { [self.opening(), self.body()].concat() } else { self.body() }
    }
}

impl Message {
    fn turn(&self) -> Option<Turn<'_>> {
        Some(match self {
            Self::Reference { passages, .. } if passages.is_empty() => return None,
            Self::User(text) | Self::Reference { text, .. } => Turn::User(text.into()),
            Self::Attachment(result) => Turn::User(result.shown()),
            Self::Answer(text) => Turn::Answer(text.into()),
            Self::Step { reply, results } => {
                let results = results.iter().map(|result| ToolResult {
                    id: format!("call_{}", result.number),
                    text: result.shown(),
                    failed: result.failed,
                });
                Turn::Step { reply, results: results.collect() }
            }
        })
    }
}

impl PastResult {
    pub(super) fn shown(&self) -> Cow<'_, str> {
        match &self.removed {
            None => Cow::Borrowed(&self.text),
            Some(Removal::Refused) => say!("context/refused-since").into(),
            Some(Removal::Unchecked) => say!("context/unchecked-result").into(),
            Some(Removal::Changed(files)) => {
                let files: Vec<_> = files.iter().map(ToString::to_string).collect();
                say!("context/outdated", files = files.join(", ")).into()
            }
        }
    }
}
