//! What policy answers.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Scope;
use crate::syntax::quoted;

/// The three answers, from the loosest to the strictest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Go ahead.
    Allow,
    /// A person decides.
    Ask,
    /// No, without a prompt.
    Deny,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

/// A verdict and the grounds for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decision {
    /// The answer.
    pub verdict: Verdict,
    /// What decided it.
    pub basis: Basis,
    /// A lower-case clause for the person and the model alike.
    pub reason: String,
    /// For the operator alone: the grant that would have lifted a refusal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing_grant: Option<MissingGrant>,
    /// What a remembered yes would cover. Empty when this ask must be put every time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub scopes: Vec<Scope>,
}

impl Decision {
    /// A refusal by the sandbox itself, which no grant or rule can lift.
    pub fn refused_by_sandbox(reason: impl Into<String>) -> Self {
        Self::deny(Basis::Sandbox, reason)
    }

    /// The refusal of a call of `tool` by a plugin whose `calls` do not name it.
    pub fn call_not_granted(tool: &str) -> Self {
        Self::deny(Basis::NotGranted, format!("no grant lets the plugin call {tool}"))
            .lacking(MissingGrant::Calls(tool.to_owned()))
    }

    /// The record of a folder's listing, which shows only what is visible anyway.
    pub fn listing() -> Self {
        Self::new(Verdict::Allow, Basis::Default, "a listing shows only what is granted")
    }

    /// For reads that were each judged and allowed, and are too many to record as they happen.
    pub fn unlisted_reads() -> Self {
        Self::new(Verdict::Allow, Basis::Default, "it is one of many reads, each of them allowed")
    }

    /// The ask before repeating an effect that may have happened. It cannot be remembered.
    pub fn doubt(reason: impl Into<String>) -> Self {
        Self::new(Verdict::Ask, Basis::UnknownEffect, reason)
    }

    pub(crate) fn new(verdict: Verdict, basis: Basis, reason: impl Into<String>) -> Self {
        Self { verdict, basis, reason: reason.into(), missing_grant: None, scopes: Vec::new() }
    }

    pub(crate) fn deny(basis: Basis, reason: impl Into<String>) -> Self {
        Self::new(Verdict::Deny, basis, reason)
    }

    pub(crate) fn lacking(self, grant: MissingGrant) -> Self {
        Self { missing_grant: Some(grant), ..self }
    }
}

/// The part of the policy that decided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Basis {
    /// No grant covers the action.
    NotGranted,
    /// The path is hidden.
    Hidden,
    /// The tool said that it is read-only.
    ReadOnly,
    /// The sandbox refused.
    Sandbox,
    /// The rule at this index of `rules`, counted from zero.
    Rule(usize),
    /// The `when` of the rule at this index could not be evaluated.
    BrokenRule(usize),
    /// The tool has `requires_human_approval`.
    RequiresApproval,
    /// No rule matched.
    Default,
    /// The run is private, and this request would leave it.
    PrivateData,
    /// A person's earlier "for this run" or "always".
    Remembered,
    /// The same effect was tried before, and nobody knows whether it happened.
    UnknownEffect,
    /// The path is an `AGENTS.md`, or what one links to.
    Guidance,
}

/// One entry to add under `plugins.NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum MissingGrant {
    /// A pattern for `read`.
    Read(String),
    /// A pattern for `write`.
    Write(String),
    /// An entry for `http`.
    Http(String),
    /// `state: true`.
    State,
    /// An entry for `exec`.
    Exec(String),
    /// A tool's name for `calls`.
    Calls(String),
}

impl MissingGrant {
    /// The list that it goes into and its text, unless it is `state`.
    pub(crate) fn entry(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::Read(pattern) => Some(("read", pattern)),
            Self::Write(pattern) => Some(("write", pattern)),
            Self::Http(grant) => Some(("http", grant)),
            Self::Exec(grant) => Some(("exec", grant)),
            Self::Calls(tool) => Some(("calls", tool)),
            Self::State => None,
        }
    }
}

impl fmt::Display for MissingGrant {
    /// The line of YAML to add, such as `read: ["notes/a.md"]`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.entry() {
            Some((key, text)) => write!(f, "{key}: [{}]", quoted(text)),
            None => f.write_str("state: true"),
        }
    }
}

/// How much of a path a plugin may know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// Nothing, not even whether it exists.
    Hidden,
    /// It may lead to something granted. A folder here can be entered; a file here is hidden.
    Passage,
    /// It is within the plugin's grants.
    Granted,
}
