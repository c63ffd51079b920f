//! Questions put to a person, and their answers.

use jiff::Timestamp;
use paddock_policy::{Action, Exec, Remembered, Scope};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Beginning, Call, CallId, Proposal};

/// A question for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ask {
    /// The run's id, a dash and a number.
    pub id: String,
    /// Exactly what a yes covers.
    pub subject: Subject,
    /// Why it is asked.
    pub reason: String,
    /// What a remembered yes would cover. Empty when it can only be answered once.
    pub scopes: Vec<Scope>,
    /// Whether the run was private.
    pub private: bool,
    /// After this it cannot be answered.
    pub expires: Timestamp,
}

impl Ask {
    /// The run that an ask's id belongs to.
    pub fn run_of(id: &str) -> Option<&str> {
        id.rsplit_once('-').map(|(run, _)| run)
    }

    /// What a call wants to do, if that is what is asked.
    pub fn attempt(&self) -> Option<&Attempt> {
        match &self.subject {
            Subject::Attempt(attempt) => Some(attempt),
            Subject::Surge | Subject::Review(_) | Subject::Exec(_) => None,
        }
    }

    /// The net diff of a run, if that is what is asked.
    pub fn proposal(&self) -> Option<&Proposal> {
        match &self.subject {
            Subject::Review(proposal) => Some(proposal),
            Subject::Attempt(_) | Subject::Surge | Subject::Exec(_) => None,
        }
    }

    /// The program that a call wants to start, if that is what is asked.
    pub fn exec(&self) -> Option<&ExecAttempt> {
        match &self.subject {
            Subject::Exec(attempt) => Some(attempt),
            Subject::Attempt(_) | Subject::Surge | Subject::Review(_) => None,
        }
    }

    /// The call that waits for the answer.
    pub fn call(&self) -> Option<CallId> {
        self.attempt().map(|it| it.call).or(self.exec().map(|it| it.call))
    }

    /// The tool of that call.
    pub fn tool(&self) -> Option<&str> {
        self.attempt().map(|it| &*it.tool).or(self.exec().map(|it| &*it.tool))
    }

    /// The name and SHA-256 of that tool's plugin.
    pub fn plugin(&self) -> Option<(&str, &str)> {
        let of_exec = self.exec().map(|it| (&*it.plugin, &*it.digest));
        self.attempt().map(|it| (&*it.plugin, &*it.digest)).or(of_exec)
    }

    /// What policy is to remember if the answer is "for this run" or "always".
    pub fn remembered(&self) -> Vec<Remembered> {
        let Some((plugin, digest)) = self.plugin() else { return Vec::new() };
        let remember = |scope: &Scope| Remembered {
            plugin: plugin.to_owned(),
            digest: digest.to_owned(),
            scope: scope.clone(),
            private: self.private,
        };
        self.scopes.iter().map(remember).collect()
    }
}

/// What is asked about. An answer serves only an equal subject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Subject {
    /// Something that a call wants to do.
    Attempt(Box<Attempt>),
    /// Going on with a run that has used far more tokens than usual.
    Surge,
    /// Landing the changes that a run has held.
    Review(Box<Proposal>),
    /// A native program that a call wants to start.
    Exec(Box<ExecAttempt>),
}

/// One call's start of a native program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ExecAttempt {
    /// The call.
    pub call: CallId,
    /// The plugin's name.
    pub plugin: String,
    /// The plugin's SHA-256.
    pub digest: String,
    /// The tool's name.
    pub tool: String,
    /// The call's arguments.
    pub args: Value,
    /// The program and its arguments.
    pub exec: Exec,
    /// How many starts the call asked for before it, so that one yes starts one program.
    pub ordinal: u32,
}

impl ExecAttempt {
    /// The start of `exec` by `call`. `None` unless that has begun.
    pub fn new(call: &Call, exec: Exec, ordinal: u32) -> Option<Self> {
        let Beginning { plugin, digest, .. } = call.beginning.clone()?;
        let (tool, args) = (call.name.clone(), call.args()?.clone());
        Some(Self { call: call.id, plugin, digest, tool, args, exec, ordinal })
    }
}

/// One action of one call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    /// The call.
    pub call: CallId,
    /// The plugin's name.
    pub plugin: String,
    /// The plugin's SHA-256.
    pub digest: String,
    /// The tool's name.
    pub tool: String,
    /// The call's arguments.
    pub args: Value,
    /// The action.
    pub action: Action,
    /// For a request, how many the call made before it, so that one yes sends one request.
    pub ordinal: u32,
    /// Whether the person is told that this may already have taken effect. A yes that was given
    /// before that doubt arose does not answer it.
    pub in_doubt: bool,
}

/// A person's decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// What they chose.
    pub choice: Choice,
    /// Who decided, and through what.
    pub by: String,
}

/// The answers on offer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Choice {
    /// Yes, to exactly this.
    Once,
    /// Yes, and to the shown scopes for the rest of the run.
    Run,
    /// Yes, and to the shown scopes from now on.
    Always,
    /// No, with a reason for the model.
    No(Option<String>),
    /// Yes, to these files of a review. To any other ask it is a no.
    Only(Vec<String>),
}

/// An ask and what became of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Approval {
    /// The question.
    pub ask: Ask,
    /// When it was put.
    pub asked: Timestamp,
    /// The answer and its time.
    pub answer: Option<(Answer, Timestamp)>,
    /// Whether its call has ended or asked something else, so that an answer would serve nothing.
    pub moot: bool,
}

impl Approval {
    /// Whether it has lapsed. A yes keeps for as long again as the question would have.
    pub fn expired(&self, now: Timestamp) -> bool {
        let since = self.answer.as_ref().map_or(self.asked, |(_, at)| *at);
        now.duration_since(since) >= self.ask.expires.duration_since(self.asked)
    }

    /// Whether a call still waits on it, expired or not.
    pub fn is_open(&self) -> bool {
        self.answer.is_none() && !self.moot
    }

    /// Whether the answer is any of the yeses.
    pub fn granted(&self) -> bool {
        self.answer.as_ref().is_some_and(|(answer, _)| match answer.choice {
            Choice::Once | Choice::Run | Choice::Always => true,
            Choice::Only(_) => self.ask.proposal().is_some(),
            Choice::No(_) => false,
        })
    }
}
