//! One call of a tool, from the model's wish to its outcome.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use paddock_policy::{Action, Decision, Exec, GuestPath, PastCall, Verdict};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Beginning, Hold, Received, Sending, Settlement, Staged};
use crate::model::{Arguments, ToolCall};
use crate::tool::Mismatch;

/// A call's place in its run, counted from one. Servers' ids repeat, so nothing is keyed on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallId(pub usize);

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// All that is known of a call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    /// Its place in the run.
    pub id: CallId,
    /// The tool that was asked for.
    pub name: String,
    /// What was sent or, once that was converted to fit the schema, what the tool gets.
    pub arguments: Arguments,
    /// Why the host made it. `None` for a call that the model or the user asked for.
    pub purpose: Option<Purpose>,
    /// What runs, once policy has let it start.
    pub beginning: Option<Beginning>,
    /// How often it was tried again after a passing fault.
    pub retries: u32,
    /// Everything that it tried.
    pub accesses: Vec<Access>,
    /// The requests that left, by their ordinal.
    pub exchanges: BTreeMap<u32, Exchange>,
    /// The calls that its tool made, by their ordinal.
    pub nested: Vec<CallId>,
    /// How many calls its tool made, and theirs in turn, in all its attempts.
    pub descendants: usize,
    /// The tool of the first of those that may have changed something.
    pub nested_effect: Option<String>,
    /// For a nested call, its arguments before they were converted.
    pub(crate) sent: Option<Value>,
    /// What its clocks read.
    pub clock: Option<Value>,
    /// The changes that it proposed.
    pub staged: Option<Staged>,
    /// Those that joined the run's stage instead. Only changes to `/.state` then stay in `staged`.
    pub held: Option<Hold>,
    /// Whether their commit was begun.
    pub landing: bool,
    /// Whether they were taken back.
    pub undone: bool,
    /// How it ended.
    pub outcome: Option<Outcome>,
    /// The paths that it looked at and their fingerprints, if it only reads and they were few.
    pub inputs: BTreeMap<GuestPath, String>,
    /// The files that have changed since it read them.
    pub outdated: Vec<GuestPath>,
    /// The latest call that the host made to bring its result up to date.
    pub refresh: Option<CallId>,
    /// Why a validator turned its result down.
    pub withheld: Option<String>,
    /// Whether a summary of its result was asked for, and the summary if one came.
    pub condensed: Option<Option<String>>,
    /// A person's word on an unknown outcome.
    pub settlement: Option<Settlement>,
    /// When it last began.
    pub began: Option<Timestamp>,
    /// When it ended.
    pub ended: Option<Timestamp>,
}

impl Call {
    pub(super) fn new(id: CallId, wish: &ToolCall) -> Self {
        Self {
            id,
            name: wish.name.clone(),
            arguments: wish.arguments.clone(),
            purpose: None,
            inputs: BTreeMap::new(),
            outdated: Vec::new(),
            refresh: None,
            withheld: None,
            condensed: None,
            beginning: None,
            retries: 0,
            accesses: Vec::new(),
            exchanges: BTreeMap::new(),
            nested: Vec::new(),
            descendants: 0,
            nested_effect: None,
            sent: None,
            clock: None,
            staged: None,
            held: None,
            landing: false,
            undone: false,
            outcome: None,
            settlement: None,
            began: None,
            ended: None,
        }
    }

    /// Its arguments, if they were JSON.
    pub fn args(&self) -> Option<&Value> {
        match &self.arguments {
            Arguments::Json(args) => Some(args),
            Arguments::Cut(_) | Arguments::Malformed { .. } => None,
        }
    }

    /// The tool's output, if it succeeded and no validator turned it down.
    pub fn output(&self) -> Option<&str> {
        self.outcome.as_ref()?.output().filter(|_| self.withheld.is_none())
    }

    /// The files that it was let read.
    pub fn files_read(&self) -> impl Iterator<Item = &GuestPath> {
        self.accesses.iter().filter_map(|access| match &access.deed {
            Deed::Action(Action::Read { path }) if access.decision.verdict != Verdict::Deny => {
                Some(path)
            }
            _ => None,
        })
    }

    /// The side effects that may have reached a server.
    pub fn effects(&self) -> impl Iterator<Item = &Exchange> {
        self.exchanges.values().filter(|exchange| {
            exchange.sent.effect
                && !matches!(exchange.received, Some(Received::Failure { left: false, .. }))
        })
    }

    /// The call whose tool made this one.
    pub fn caller(&self) -> Option<CallId> {
        match self.purpose? {
            Purpose::Nested(caller, _) => Some(caller),
            _ => None,
        }
    }

    /// What it has done that a fresh start would do again, to complete "the call had …".
    pub fn first_effect(&self) -> Option<String> {
        let sent = self.effects().next().map(|it| format!("sent {}", it.sent));
        sent.or_else(|| Some(format!("called {}", self.nested_effect.as_ref()?)))
    }

    /// Whether it may have changed anything, itself or through a call of its own.
    pub fn may_have_acted(&self) -> bool {
        self.landing || self.held.is_some() || self.first_effect().is_some()
    }

    /// The outcome of a restart that takes another way, unless the first way changed nothing.
    pub fn diverged(&self) -> Option<Outcome> {
        let effect = self.first_effect()?;
        Some(Outcome::Unknown(format!(
            "the call had {effect}, and took another way when it was started again"
        )))
    }

    /// The side effect that may have left and has no reply.
    pub fn unanswered_effect(&self) -> Option<&Sending> {
        let answered = |it: &Exchange| matches!(it.received, Some(Received::Reply { .. }));
        self.effects().find(|exchange| !answered(exchange)).map(|exchange| &exchange.sent)
    }

    /// `outcome`, unless it would hide that an earlier attempt at this call has had an effect.
    pub fn cut_short(&self, outcome: Outcome) -> Outcome {
        match self.first_effect() {
            Some(effect) => {
                Outcome::Unknown(format!("the call had {effect} and can no longer be finished"))
            }
            None if self.landing => {
                Outcome::Unknown("the call was interrupted while its changes landed".to_owned())
            }
            None => outcome,
        }
    }

    /// Its changes, if they were committed.
    pub fn landed(&self) -> Option<&Staged> {
        self.staged.as_ref().filter(|_| matches!(self.outcome, Some(Outcome::Ok(_))))
    }

    /// The accesses that were denied.
    pub fn refusals(&self) -> impl Iterator<Item = &Access> {
        self.accesses.iter().filter(|access| access.decision.verdict == Verdict::Deny)
    }

    /// The call as rules see it, if it was let start and is more than a refresh.
    pub(crate) fn past(&self) -> Option<PastCall> {
        if matches!(self.purpose, Some(Purpose::Refresh(_))) {
            return None;
        }
        Some(PastCall {
            plugin: self.beginning.as_ref()?.plugin.clone(),
            tool: self.name.clone(),
            args: self.args()?.clone(),
            status: self.status().to_string(),
        })
    }

    /// How it stands, in one word.
    pub fn status(&self) -> CallStatus {
        match &self.outcome {
            None => CallStatus::Waiting,
            Some(_) if self.withheld.is_some() => CallStatus::Error,
            Some(Outcome::Ok(_) | Outcome::Cached(_)) => CallStatus::Ok,
            Some(Outcome::Denied(_) | Outcome::Declined(_) | Outcome::Expired) => {
                CallStatus::Denied
            }
            Some(Outcome::Failed(_)) if self.refusals().next().is_some() => CallStatus::Denied,
            Some(Outcome::Unknown(_)) => match &self.settlement {
                None => CallStatus::Unknown,
                Some(Settlement { happened: true, .. }) => CallStatus::Ok,
                Some(Settlement { happened: false, .. }) => CallStatus::Error,
            },
            Some(_) => CallStatus::Error,
        }
    }
}

/// Why the host made a call of its own. A validator is named by its place in the config.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Purpose {
    /// To make this call again, since its files have changed.
    Refresh(CallId),
    /// To validate the arguments of this call.
    Arguments(CallId, usize),
    /// To validate the result of this call.
    Result(CallId, usize),
    /// To validate the answer of this step.
    Answer(usize, usize),
    /// To read a path that the user named.
    Attachment,
    /// Because the tool of this call asked for it, after this many others.
    Nested(CallId, usize),
}

impl fmt::Display for Purpose {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refresh(call) => write!(f, "brings call {call} up to date"),
            Self::Arguments(call, _) => write!(f, "validates the arguments of call {call}"),
            Self::Result(call, _) => write!(f, "validates the result of call {call}"),
            Self::Answer(step, _) => write!(f, "validates the answer of step {step}"),
            Self::Nested(call, _) => write!(f, "makes a call for call {call}"),
            Self::Attachment => f.write_str("reads a path that the user named"),
        }
    }
}

/// Something that a call tried, and the decision on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Access {
    /// What it tried.
    pub deed: Deed,
    /// What policy or the sandbox said.
    pub decision: Decision,
}

impl Access {
    /// Whether it stands for allowed reads and listings that were too many to record one by one.
    pub fn is_summary(&self) -> bool {
        matches!(self.deed, Deed::Other(_)) && self.decision.verdict == Verdict::Allow
    }
}

/// What a call can try.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Deed {
    /// An action that policy judges.
    Action(Action),
    /// Listing a folder.
    List(GuestPath),
    /// Starting a native program.
    Exec(Exec),
    /// Something with no valid path or URL.
    Other(String),
}

impl fmt::Display for Deed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Action(Action::Call) => f.write_str("call"),
            Self::Action(Action::Read { path }) => write!(f, "read {path}"),
            Self::Action(Action::Http(request)) => write!(f, "{} {}", request.method, request.url),
            Self::Action(Action::Write { changes }) => match changes.as_slice() {
                [only] => write!(f, "write {}", only.path),
                _ => write!(f, "write {} paths", changes.len()),
            },
            Self::List(folder) => write!(f, "list {folder}"),
            Self::Exec(exec) => write!(f, "run {:.500}", exec.to_string()),
            Self::Other(what) => f.write_str(what),
        }
    }
}

/// A request and what became of it.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// The request.
    pub sent: Sending,
    /// Missing while it is under way, or if the process died meanwhile.
    pub received: Option<Received>,
}

/// How a call ended. The words for the model are chosen later, from today's prompts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// The tool's output. Its changes have landed, or are held for review.
    Ok(String),
    /// The output of an equal call, from the result cache.
    Cached(String),
    /// The tool failed, trapped or passed a limit.
    Failed(String),
    /// Policy refused, for this reason.
    Denied(String),
    /// A person refused, perhaps with a reason.
    Declined(Option<String>),
    /// Nobody answered in time.
    Expired,
    /// Someone changed this path in the meantime, so nothing was written.
    Conflict(String),
    /// There is no such tool; these are the nearest names.
    NoSuchTool(Vec<String>),
    /// The arguments do not match the schema.
    Invalid(Vec<Mismatch>),
    /// A validator turned the arguments down, for this reason.
    Rejected(String),
    /// The arguments were cut short or were not JSON.
    Unreadable,
    /// It repeats a recent call, and nothing has changed since.
    Repeated,
    /// A side effect may or may not have taken place, for this reason.
    Unknown(String),
}

impl Outcome {
    /// The tool's output, if it succeeded.
    pub fn output(&self) -> Option<&str> {
        match self {
            Self::Ok(output) | Self::Cached(output) => Some(output),
            _ => None,
        }
    }
}

/// What has become of a call, as scripts and rules see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// It succeeded.
    Ok,
    /// It failed, or could not be run.
    Error,
    /// Policy or a person refused it, or something that it needed.
    Denied,
    /// It has not ended.
    Waiting,
    /// Nobody knows whether its side effect took place.
    Unknown,
}

impl fmt::Display for CallStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
