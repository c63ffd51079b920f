//! A conversation as Paddock stores it, in no provider's format.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::tool::spec::ToolSpec;

/// Everything that one request tells the model.
#[derive(Clone, Debug)]
pub struct Prompt<'a> {
    /// The one system message.
    pub system: &'a str,
    /// The tools on offer.
    pub tools: &'a [ToolSpec],
    /// Oldest first. It starts with a user turn, and user turns may follow each other.
    pub turns: Vec<Turn<'a>>,
}

/// One side's turn.
#[derive(Clone, Debug)]
pub enum Turn<'a> {
    /// Words from the user or the host.
    User(Cow<'a, str>),
    /// The final answer of an earlier run of the session.
    Answer(Cow<'a, str>),
    /// A reply, and what became of it.
    Step {
        /// Kept exactly as it came.
        reply: &'a Reply,
        /// One for each of `reply.calls`, in order.
        results: Vec<ToolResult<'a>>,
    },
}

impl Turn<'_> {
    /// The same turn, without a copy of its texts.
    pub(crate) fn borrowed(&self) -> Turn<'_> {
        match self {
            Self::User(text) => Turn::User(Cow::Borrowed(text)),
            Self::Answer(text) => Turn::Answer(Cow::Borrowed(text)),
            Self::Step { reply, results } => {
                let results = results.iter().map(|ToolResult { id, text, failed }| ToolResult {
                    id: id.clone(),
                    text: Cow::Borrowed(text),
                    failed: *failed,
                });
                Turn::Step { reply, results: results.collect() }
            }
        }
    }
}

/// What the model is told about one of its calls.
#[derive(Clone, Debug)]
pub struct ToolResult<'a> {
    /// The host's id for the call, unique in the run and of the form `[a-z0-9_]{1,40}`.
    pub id: String,
    /// Never empty.
    pub text: Cow<'a, str>,
    /// Whether the call failed or was not run.
    pub failed: bool,
}

/// One complete reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Reply {
    /// The answer or, beside calls, the model's remark. No protocol markup is left in it.
    pub text: String,
    /// Its reasoning, for the record.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub thought: String,
    /// The calls that it asks for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// Why it ended.
    pub stop: Stop,
    /// What the server counted, if it said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// How much of the prompt was read from the provider's cache, or written to it.
    #[serde(skip_serializing_if = "CacheUsage::is_empty")]
    pub cache: CacheUsage,
    /// What the provider must be sent back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub echo: Option<Echo>,
    /// The hash of the request that its thinking blocks are bound to. They are sent back only
    /// after exactly that conversation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) binding: Option<String>,
}

/// A call that a model asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// As the model wrote it; there may be no such tool.
    pub name: String,
    /// What it sent.
    pub arguments: Arguments,
    /// The server's id, which may be missing or repeated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wire_id: Option<String>,
}

impl ToolCall {
    /// A call with well-formed arguments.
    pub fn new(name: impl Into<String>, arguments: Value) -> Self {
        Self { name: name.into(), arguments: Arguments::Json(arguments), wire_id: None }
    }
}

/// The arguments of a call. Only JSON is ever run, and the rest is never repaired.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arguments {
    /// Well-formed, though not yet checked against the schema.
    Json(Value),
    /// The output cap cut them short.
    Cut(String),
    /// Complete, but not JSON.
    Malformed {
        /// What the model wrote.
        text: String,
        /// What the parser said.
        problem: String,
    },
}

/// Why a reply ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The model was done.
    #[default]
    Complete,
    /// It reached the output cap.
    Cut,
    /// The provider declined to answer.
    Refused,
    /// It tried to follow the text protocol and failed, for the reason given.
    Unparsed(String),
}

/// The tokens of one request and its reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// The whole prompt, cached tokens included.
    pub input: u64,
    /// The reply, reasoning included.
    pub output: u64,
}

/// The parts of [`Usage::input`] that have a price of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct CacheUsage {
    /// Tokens that were read from the prompt cache.
    pub read: u64,
    /// Tokens that were written to it.
    pub written: u64,
}

impl CacheUsage {
    /// Whether the cache had no part in the request, as far as the server said.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The tokens of both.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self {
            read: self.read.saturating_add(other.read),
            written: self.written.saturating_add(other.written),
        }
    }

    /// No more than a prompt of `input` tokens can have had, whatever a server claims.
    pub(super) fn within(self, input: u64) -> Self {
        let read = self.read.min(input);
        Self { read, written: self.written.min(input - read) }
    }
}

/// A reply in its provider's own form, which goes back to that provider alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Echo {
    /// Names the codec and the server that it came from.
    pub source: String,
    /// Opaque outside that codec.
    pub data: Value,
}

/// `cut` says that the output cap fell on this call. Then only text that is whole JSON shows that
/// nothing is missing: servers close the brackets of what they parse for us.
pub(super) fn arguments(sent: Value, cut: bool) -> Arguments {
    let text = match sent {
        Value::String(text) => text,
        Value::Null => String::new(),
        parsed if cut => return Arguments::Cut(parsed.to_string()),
        parsed => return Arguments::Json(parsed),
    };
    match serde_json::from_str(&text) {
        Ok(object @ Value::Object(_)) => Arguments::Json(object),
        _ if cut => Arguments::Cut(text),
        _ if text.trim().is_empty() => Arguments::Json(json!({})),
        Ok(twice @ (Value::String(_) | Value::Null)) => arguments(twice, false),
        Ok(other) => Arguments::Json(other),
        // Some servers report a normal end although the cap was reached.
        Err(error) if error.is_eof() => Arguments::Cut(text),
        Err(error) => Arguments::Malformed { text, problem: error.to_string() },
    }
}
