//! Earlier turns, in the words in which the model was shown them. Sending the same words again is
//! what lets a prompt cache hit from one turn to the next.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use jiff::Timestamp;
use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{SideRequest, Summary};
use crate::knowledge::Passage;
use crate::model::Reply;

/// What a turn inherits from the turns before it, besides their summary and their marks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conversation {
    /// Past so many earlier turns, the older ones are summarised.
    pub max_turns: Option<usize>,
    /// The turns that the summary does not wholly cover, oldest first.
    pub(crate) turns: Vec<Transcript>,
    /// Every run that it holds, summarised or not, with the number of events that the run had then.
    pub(crate) runs: BTreeMap<String, u64>,
    /// How many results have been numbered.
    pub(crate) results: usize,
    /// Whether the tool that reads a cut result has been offered.
    pub(crate) pager: bool,
    /// The size of the index as the system prompt first gave it.
    pub(crate) indexed_files: Option<usize>,
}

impl Conversation {
    /// Whether it inherits nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether it holds the run `id` as that stood after so many `events`.
    pub fn holds(&self, id: &str, events: u64) -> bool {
        self.runs.get(id) == Some(&events)
    }

    /// The size of the turns that are not summarised.
    pub fn bytes(&self) -> usize {
        self.turns.iter().flat_map(Transcript::messages).map(Message::bytes).sum()
    }
}

/// A conversation that was summarised on request, between two turns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Compaction {
    pub(crate) summary: Option<Summary>,
    pub(crate) conversation: Conversation,
    pub(crate) request: Option<SideRequest>,
    /// How many rounds went into the summary.
    pub rounds: usize,
}

/// One earlier turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Transcript {
    pub run_id: String,
    pub started: Timestamp,
    pub task: String,
    /// Its answer, or else why it has none.
    pub answer: String,
    /// The user's message. It is shown for as long as any round is.
    pub opening: Vec<Message>,
    /// The steps that no summary covers, and then the turn's end.
    pub rounds: Vec<Vec<Message>>,
    /// Whether the summary covers its first steps, and so goes after the opening.
    pub partly_summarised: bool,
}

impl Transcript {
    /// A turn of which only the task and the answer are known.
    pub(crate) fn plain(task: &str, answer: &str) -> Self {
        Self {
            task: task.to_owned(),
            answer: answer.to_owned(),
            opening: vec![Message::User(task.to_owned())],
            rounds: vec![vec![Message::Answer(answer.to_owned())]],
            ..Self::default()
        }
    }

    pub(crate) fn messages(&self) -> impl Iterator<Item = &Message> {
        self.opening.iter().chain(self.rounds.iter().flatten())
    }

    pub(crate) fn messages_mut(&mut self) -> impl Iterator<Item = &mut Message> {
        self.opening.iter_mut().chain(self.rounds.iter_mut().flatten())
    }
}

/// One round of an earlier turn.
#[derive(Clone, Copy)]
pub(crate) struct PastRound<'a> {
    pub turn: &'a Transcript,
    pub index: usize,
    pub messages: &'a [Message],
}

impl PastRound<'_> {
    pub(crate) fn ends_turn(&self) -> bool {
        self.index + 1 == self.turn.rounds.len()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Message {
    /// Words from the user or the host.
    User(String),
    Answer(String),
    Step {
        reply: Box<Reply>,
        results: Vec<PastResult>,
    },
    /// What a path that the user named gave.
    Attachment(Box<PastResult>),
    /// Retrieved passages. With none left, the message is not shown.
    Reference {
        text: String,
        passages: Vec<Passage>,
    },
}

impl Message {
    pub(crate) fn results(&self) -> &[PastResult] {
        match self {
            Self::Step { results, .. } => results,
            Self::Attachment(result) => slice::from_ref(&**result),
            _ => &[],
        }
    }

    pub(super) fn results_mut(&mut self) -> &mut [PastResult] {
        match self {
            Self::Step { results, .. } => results,
            Self::Attachment(result) => slice::from_mut(&mut **result),
            _ => &mut [],
        }
    }

    pub(crate) fn passages(&self) -> &[Passage] {
        if let Self::Reference { passages, .. } = self { passages } else { &[] }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::User(text) | Self::Answer(text) | Self::Reference { text, .. } => text.len(),
            Self::Attachment(result) => result.text.len(),
            Self::Step { reply, results } => {
                let calls = serde_json::to_vec(&reply.calls).map_or(0, |it| it.len());
                reply.text.len() + calls + results.iter().map(|it| it.text.len()).sum::<usize>()
            }
        }
    }
}

/// What the model was told of a call in an earlier turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PastResult {
    /// The number by which the model knows it.
    pub number: usize,
    pub text: String,
    pub failed: bool,
    /// `None` if nothing can call it into question.
    pub source: Option<Source>,
    /// Why the text is gone, if it is.
    pub removed: Option<Removal>,
}

/// The call behind a result of an earlier turn, as far as is needed to tell whether it still holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Value,
    /// The files that it read.
    pub files: BTreeSet<GuestPath>,
    /// Those of them that a person let it read.
    pub approved: BTreeSet<GuestPath>,
    /// The fingerprints of those that are watched.
    pub inputs: BTreeMap<GuestPath, String>,
    /// The same of the calls that its tool made, with one for each tool.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) nested: Vec<Source>,
    /// Whether its turn stopped before a model saw it, and so perhaps before a validator did.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unsent: bool,
}

/// Why a result of an earlier turn is no longer shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Removal {
    /// Someone else has changed these files.
    Changed(Vec<GuestPath>),
    /// Policy no longer lets its tool read one of its files.
    Refused,
    /// Its tool has a validator, which may never have seen it.
    Unchecked,
}
