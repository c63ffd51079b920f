//! What is known about a run when one of its actions is judged.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Remembered, Scope};

/// Everything but the action itself that a decision may depend on.
#[derive(Clone, Copy, Debug)]
pub struct Situation<'a> {
    /// The call that acts.
    pub caller: Caller<'a>,
    /// What the run has been exposed to.
    pub marks: &'a Marks,
    /// The operator's `--var` values.
    pub vars: &'a BTreeMap<String, String>,
    /// The run's earlier calls that policy let start, oldest first.
    pub calls: &'a [PastCall],
    /// A person's own top-level turns.
    pub user_words: &'a [String],
    /// Answers given "for this run" or "always".
    pub remembered: &'a [Remembered],
}

/// The call on whose behalf an action is judged.
#[derive(Clone, Copy, Debug)]
pub struct Caller<'a> {
    /// The plugin's name.
    pub plugin: &'a str,
    /// The plugin's SHA-256.
    pub digest: &'a str,
    /// The tool's name as the model knows it.
    pub tool: &'a str,
    /// Arguments that already match `schema`.
    pub args: &'a Value,
    /// The tool's JSON Schema, which says what the caller may leave out.
    pub schema: &'a Value,
    /// Whether the tool said that it is read-only.
    pub read_only: bool,
    /// Whether a person approved this very call.
    pub approved: bool,
}

/// What a run has been exposed to. A mark holds its first cause and is never cleared.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    /// Completes "this run has …", such as `read notes/salary.md`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub private: Option<String>,
    /// Completes "this run has …", such as `seen text from example.com`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub untrusted: Option<String>,
}

impl Marks {
    /// Takes on each mark of `other` that is not yet set, and says whether there was one.
    pub fn absorb(&mut self, other: &Self) -> bool {
        let mut grew = false;
        for (own, new) in
            [(&mut self.private, &other.private), (&mut self.untrusted, &other.untrusted)]
        {
            if own.is_none() && new.is_some() {
                own.clone_from(new);
                grew = true;
            }
        }
        grew
    }
}

/// An entry of `run.calls`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PastCall {
    /// The plugin's name.
    pub plugin: String,
    /// The tool's name.
    pub tool: String,
    /// Its arguments.
    pub args: Value,
    /// `ok`, `error`, `denied`, `unknown`, or `waiting` while it has not ended.
    pub status: String,
}

impl PastCall {
    pub(crate) const STATUSES: &[&str] = &["ok", "error", "denied", "unknown", "waiting"];
}

/// What an earlier call of the run returned, for a rule that asks for the `sources` of a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PastResult {
    pub(crate) call: PastCall,
    pub(crate) output: Value,
}

impl PastResult {
    /// The result of `call`, which has returned this JSON.
    pub fn new(call: PastCall, output: Value) -> Self {
        Self { call, output }
    }
}

impl Scope {
    /// Whether an earlier answer reaches this far. One given for private data also serves a run
    /// that has none, but never the other way round.
    pub(crate) fn is_remembered(&self, situation: &Situation<'_>) -> bool {
        situation.remembered.iter().any(|answer| {
            answer.plugin == situation.caller.plugin
                && answer.digest == situation.caller.digest
                && (answer.private || situation.marks.private.is_none())
                && answer.scope.contains(self)
        })
    }
}
