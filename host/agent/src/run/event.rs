//! Everything that can happen in a run. This is the stored format: add to it, and change nothing.

use std::collections::BTreeMap;
use std::fmt;

use jiff::Timestamp;
use paddock_policy::{GuestPath, Marks};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::job::Route;
use super::review::{Hold, Review, ReviewEvent};
use super::transcript::{Compaction, Conversation, Removal};
use super::tree_event::Move;
use super::{
    Access, Answer, Ask, Beginning, BodyDelta, Briefing, CallId, Edit, Fit, Outcome, Purpose,
    Received, Reference, Sending, Settlement, SideRequest, Staged, Summary, Surroundings,
};
use crate::model::{Capacity, Reply, ToolCall, Usage};

/// An event and its time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// When it happened.
    pub at: Timestamp,
    /// What happened.
    pub event: Event,
}

impl Record {
    /// `event`, happening now.
    pub fn now(event: Event) -> Self {
        Self { at: Timestamp::now(), event }
    }
}

/// One thing that happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The first event of every run.
    Started(Box<Start>),
    /// A process took up a run that had stopped or crashed.
    Resumed,
    /// The server, or the table of hosted models, says this of the model in use.
    Discovered(Capacity),
    /// A request is about to go to a model.
    Requested {
        /// The model's name.
        model: String,
        /// The exact body, as a change to the one before.
        body: BodyDelta,
        /// What the budget cost it.
        fit: Fit,
    },
    /// That request failed.
    Faltered {
        /// Why.
        error: String,
        /// What is tried next.
        recovery: Recovery,
    },
    /// The model replied, which makes a step.
    Replied {
        /// The reply.
        reply: Reply,
        /// The server's count, or else ours.
        usage: Usage,
        /// At the configured prices.
        cost: Option<f64>,
    },
    /// Something that the operator should know, though the run goes on.
    Warned(String),
    /// The index was searched, and gave something other than before.
    Retrieved(Reference),
    /// Policy no longer lets the passages of these files be shown.
    Revoked(Vec<GuestPath>),
    /// Older rounds became a summary.
    Summarised(Summary, Option<SideRequest>),
    /// A long result was summarised. Without a text, that failed and it is cut instead.
    Condensed(CallId, Option<String>, Option<SideRequest>),
    /// The latest answer was not accepted, for this reason.
    SentBack(String),
    /// The user typed these words while the run went on. They follow the latest step.
    Steered(String),
    /// The host makes a call of its own.
    Aside(Purpose, ToolCall),
    /// The paths that a call looked at, each with its fingerprint at the time.
    Sourced(CallId, BTreeMap<GuestPath, String>),
    /// These files have changed since a call read them.
    Outdated(CallId, Vec<GuestPath>),
    /// A result of an earlier turn, by its place among them all, is no longer shown.
    Removed(usize, Removal),
    /// The conversation, up to the end of this turn, was summarised on request.
    Compacted(Box<Compaction>),
    /// This turn was taken out of its conversation, and can no longer go on.
    Rewound,
    /// A validator turned down a call's result, for this reason.
    Withheld(CallId, String),
    /// A call's arguments were converted to these, to fit its tool's schema. The reply keeps them
    /// as the model wrote them.
    Converted(CallId, Value),
    /// Policy let a call start, or start again.
    Began(CallId, Beginning),
    /// A call tried something and got a decision.
    Judged(CallId, Access),
    /// The run became private or untrusted.
    Marked(Marks),
    /// A person has to decide.
    Asked(Ask),
    /// The ask with this id was decided. Only the first answer counts.
    Answered(String, Answer),
    /// What the guest's clocks have read so far, for a restart to read again.
    Clocked(CallId, Value),
    /// A request is about to leave.
    Sending(CallId, Sending),
    /// What became of the request that a call sent last.
    Received(CallId, Received),
    /// A call succeeded and has changes to land.
    Staged(CallId, Staged),
    /// Its changes are allowed and about to be committed.
    Landing(CallId),
    /// They joined the run's stage instead, to be reviewed at its end.
    Held(CallId, Hold),
    /// Something was decided about that stage.
    Reviewed(ReviewEvent),
    /// They were committed or held, and changed these files that the model had read.
    Edited(BTreeMap<GuestPath, Edit>),
    /// A call ended.
    Observed(CallId, Outcome),
    /// A person said what became of an unknown effect.
    Settled(CallId, Settlement),
    /// The changes of these calls were taken back.
    Undone(Vec<CallId>),
    /// Something happened in the tree of runs that it belongs to.
    Moved(Move),
    /// The process let go of the run.
    Stopped(Ending),
}

/// What a run is for, and all that it inherits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Start {
    /// What it is to do.
    pub goal: Goal,
    /// Data that came with the task, such as piped input. It is not the user's words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// The JSON Schema that its answer must fit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output_schema: Option<Value>,
    /// Groups runs whose sizes are comparable.
    pub kind: String,
    /// The conversation that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The task and the answer of each earlier turn that the model is shown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<PastTurn>,
    /// Those turns in full. Without it, the model is shown only `history`.
    #[serde(skip_serializing_if = "Conversation::is_empty")]
    pub conversation: Conversation,
    /// What stands for the turns before those.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<Summary>,
    /// How many turns before those a skill leaves out, for this run alone.
    pub withheld_turns: usize,
    /// How many replies that conversation has had.
    pub earlier_replies: usize,
    /// What a skill, a stage or a parent run adds to the agent's own settings.
    #[serde(skip_serializing_if = "Briefing::is_empty")]
    pub briefing: Briefing,
    /// What the system prompt says of the workspace and the grants.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surroundings: Option<Surroundings>,
    /// The run that it is a part of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    /// The hash of the prompts, skills and settings that it uses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// When its changes to files are asked about.
    #[serde(skip_serializing_if = "Review::is_each")]
    pub review: Review,
    /// The marks that it starts with.
    pub marks: Marks,
    /// The operator's `--var` values.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub vars: BTreeMap<String, String>,
    /// Settings from the command line, which a resume and a replay need again.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub overrides: BTreeMap<String, String>,
    /// What a person typed, in this turn and those before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub user_words: Vec<String>,
    /// The mean tokens of earlier runs of its kind, if there were enough of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usual_tokens: Option<u64>,
}

impl Start {
    /// A run that inherits nothing.
    pub fn new(goal: Goal, kind: impl Into<String>) -> Self {
        Self { goal, kind: kind.into(), ..Self::default() }
    }
}

/// What a run is to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Goal {
    /// Have the model carry out a task.
    Task(String),
    /// Have child runs carry out a task, along a workflow or a plan.
    Route {
        /// The user's words.
        task: String,
        /// Where the jobs come from.
        route: Route,
    },
    /// Make one call, without a model.
    Call {
        /// The tool's name.
        tool: String,
        /// Its arguments, not yet checked.
        args: Value,
    },
}

impl Default for Goal {
    fn default() -> Self {
        Self::Task(String::new())
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task(task) | Self::Route { task, .. } => f.write_str(task),
            Self::Call { tool, args } => write!(f, "{tool} {args}"),
        }
    }
}

/// An earlier turn of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PastTurn {
    /// What the person said.
    pub task: String,
    /// What the agent answered.
    pub answer: String,
}

/// What follows a failed request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Recovery {
    /// The same request, after a pause.
    Retry {
        /// The pause.
        after_ms: u64,
    },
    /// A smaller request.
    Shrink {
        /// The most tokens that this model is sent from now on.
        ceiling: usize,
    },
    /// The same request without the earlier thinking blocks, which the server refused.
    DropThinking,
    /// The next model.
    Fallback,
}

/// Why a process let go of a run. Every run but a finished one can be resumed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// It is done. The answer is its last reply or, without a model, its call's output.
    Finished,
    /// It found no evidence for an answer, and says so in these words.
    Unanswered(String),
    /// A person has to decide.
    Waiting,
    /// A limit ended it.
    Limit {
        /// Which, and the cure.
        reason: String,
        /// What it had so far.
        partial: String,
    },
    /// It cannot go on.
    Failed {
        /// Why, and the cure.
        error: String,
        /// What to tell the user instead of an answer.
        fallback: Option<String>,
    },
    /// It was interrupted.
    Cancelled,
}
