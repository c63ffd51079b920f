//! The state of a run, and what can be read from it.

pub(crate) mod family;
mod stage;

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

use jiff::Timestamp;
use paddock_policy::{GuestPath, Marks, PastCall, PastResult};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::family::Family;
use super::review::{Resolution, Stage};
use super::transcript::{Compaction, Transcript};
use super::{Approval, Call, CallId, Ending, Fit, Goal, Purpose, Reference, Start, Summary};
use crate::knowledge::Passage;
use crate::model::{CacheUsage, Capacity, Reply, Usage};

/// A run, as its events so far leave it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Run {
    /// The run's id.
    pub id: String,
    /// Its goal and what it inherited.
    pub start: Start,
    /// When it started.
    pub started: Timestamp,
    /// The time of its last event.
    pub updated: Timestamp,
    /// How many events it has.
    pub events: u64,
    /// What it has been exposed to.
    pub marks: Marks,
    /// What the user has said, in earlier turns and in this one. Rules trust these words.
    pub user_words: Vec<String>,
    /// One for each reply.
    pub steps: Vec<Step>,
    /// The calls of all steps and the host's own, in order.
    pub calls: Vec<Call>,
    /// What the index has on its task now.
    pub reference: Option<Reference>,
    /// What stands for its older rounds.
    pub summary: Option<Summary>,
    /// Every ask, in order.
    pub approvals: Vec<Approval>,
    /// The sum over its steps.
    pub usage: Usage,
    /// How much of that the provider's cache held or took.
    pub cache: CacheUsage,
    /// The sum over its steps that have a price.
    pub cost: Option<f64>,
    /// The time that it spent working, without waits for a person.
    pub worked: Duration,
    /// What the operator should know.
    pub warnings: Vec<String>,
    /// Why it stopped. `None` while it runs, and after a crash.
    pub ending: Option<Ending>,
    /// The body of its latest request.
    pub request: Value,
    /// Its part in a workflow or a plan.
    pub family: Family,
    /// What has become of the changes that its tree held for review.
    pub stage: Stage,
    /// Whether it was taken out of its conversation.
    pub rewound: bool,
    /// The calls that read the paths which its task names.
    pub(crate) task_attachments: Vec<CallId>,
    /// The earlier turns that it may be shown, less the results that no longer hold.
    pub(crate) past: Vec<Transcript>,
    /// The conversation as it was last summarised on request, after this turn.
    pub(crate) compaction: Option<Compaction>,
    /// How many files the index had when it was first searched, and their folders. The system
    /// prompt tells of these, and stays the same.
    pub(crate) overview: Option<(usize, Vec<String>)>,
    /// What each search of the index found.
    pub(crate) searches: Vec<Vec<Passage>>,
    /// The passages that the model has been shown and that still hold.
    pub(crate) seen: Vec<Passage>,
    /// The retrieved files that someone else edited while it ran.
    pub(crate) edited: BTreeSet<GuestPath>,
    /// Whether anything that its last step was shown has been summarised or replaced since.
    pub(crate) rewritten: bool,
    /// The step whose reply is awaited.
    pub(crate) thinking: Option<Step>,
    /// Which of the model and its fallbacks is in use.
    pub(crate) model: usize,
    /// What is known of that model's size, apart from the config.
    pub(crate) capacity: Capacity,
    /// What that model was found to hold, if less than the budget.
    pub(crate) ceiling: Option<usize>,
    /// Whether its last event was a question.
    pub(crate) asking: bool,
    /// How many steps it had when it was last resumed. A resumed run gets a fresh chance.
    pub(crate) resumed_at_step: usize,
}

/// A request, its reply, and the calls that the reply asked for.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Step {
    /// The model that replied.
    pub model: String,
    /// How the request was made to fit.
    pub fit: Fit,
    /// The errors of the attempts that came before.
    pub faults: Vec<String>,
    /// When the first attempt was made.
    pub requested: Timestamp,
    /// When the reply was complete.
    pub replied: Timestamp,
    /// The reply.
    pub reply: Reply,
    /// The tokens that the step used.
    pub usage: Usage,
    /// Their price.
    pub cost: Option<f64>,
    /// Why its answer was not accepted.
    pub sent_back: Option<String>,
    /// What was decided about the run's held changes before the next step.
    pub reviews: Vec<Resolution>,
    /// What the user typed before the next step.
    pub steering: Vec<String>,
    /// The calls that read the paths which that names.
    pub(crate) attachments: Vec<CallId>,
    pub(crate) calls: Range<usize>,
}

/// Where a run is in its cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// Nothing has been asked of the model yet, or the run was interrupted.
    Idle,
    /// A request awaits its reply.
    Thinking,
    /// Calls are under way.
    Acting,
    /// The results are in, and the model has yet to see them.
    Observing,
    /// A person has to decide.
    Waiting,
    /// It has its answer, whole or partial.
    Finished,
    /// It failed.
    Error,
}

/// Whether a run is going on, waiting or over, as scripts see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// A process has it, or died with it.
    Running,
    /// It is done.
    Finished,
    /// A person has to decide.
    Waiting,
    /// A limit ended it.
    Limit,
    /// It cannot go on.
    Failed,
    /// It was interrupted.
    Cancelled,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Step {
    /// The tokens of each layer of its request. If that was not counted, they are the server's
    /// count shared out by bytes.
    pub fn layer_tokens(&self) -> impl Iterator<Item = (&'static str, usize)> {
        let bytes = self.fit.layers.named().map(|(_, size)| size as f64).sum::<f64>().max(1.0);
        let scale = if self.fit.tokens.is_some() { 1.0 } else { self.usage.input as f64 / bytes };
        self.fit
            .layers
            .named()
            .map(move |(name, size)| (name, (size as f64 * scale).ceil() as usize))
    }
}

impl Run {
    /// Whether the run is going on, waiting or over.
    pub fn status(&self) -> Status {
        match self.ending {
            None => Status::Running,
            Some(Ending::Finished | Ending::Unanswered(_)) => Status::Finished,
            Some(Ending::Waiting) => Status::Waiting,
            Some(Ending::Limit { .. }) => Status::Limit,
            Some(Ending::Failed { .. }) => Status::Failed,
            Some(Ending::Cancelled) => Status::Cancelled,
        }
    }

    /// Where it is in its cycle.
    pub fn phase(&self) -> Phase {
        match self.status() {
            Status::Finished | Status::Limit => Phase::Finished,
            Status::Waiting => Phase::Waiting,
            Status::Failed => Phase::Error,
            Status::Cancelled => Phase::Idle,
            Status::Running if self.asking => Phase::Waiting,
            Status::Running if self.thinking.is_some() => Phase::Thinking,
            Status::Running if self.unfinished_calls().next().is_some() => Phase::Acting,
            Status::Running if self.calls.is_empty() => Phase::Idle,
            Status::Running => Phase::Observing,
        }
    }

    /// Its final answer, or what it has in place of one.
    pub fn answer(&self) -> Option<&str> {
        match self.ending.as_ref()? {
            Ending::Finished => match self.start.goal {
                Goal::Task(_) => Some(&self.steps.last()?.reply.text),
                Goal::Route { .. } => self.family.answer.as_deref(),
                Goal::Call { .. } => self.calls.first()?.output(),
            },
            Ending::Limit { partial: words, .. } | Ending::Unanswered(words) => Some(words),
            Ending::Failed { fallback, .. } => fallback.as_deref(),
            Ending::Waiting | Ending::Cancelled => None,
        }
    }

    /// Its answer as a value, once it has finished, if it has an output schema.
    pub fn output(&self) -> Option<Value> {
        self.start.output_schema.as_ref().filter(|_| self.ending == Some(Ending::Finished))?;
        serde_json::from_str(self.answer()?).ok()
    }

    /// Why it failed, or which limit ended it.
    pub fn error(&self) -> Option<&str> {
        match self.ending.as_ref()? {
            Ending::Limit { reason: error, .. } | Ending::Failed { error, .. } => Some(error),
            Ending::Finished | Ending::Unanswered(_) | Ending::Waiting | Ending::Cancelled => None,
        }
    }

    /// All the tokens that it sent and received.
    pub fn tokens(&self) -> u64 {
        self.usage.input.saturating_add(self.usage.output)
    }

    /// The part of its prompt tokens that was read from a cache, if a server said so of any.
    pub fn cache_hit_rate(&self) -> Option<f64> {
        (!self.cache.is_empty()).then(|| self.cache.read as f64 / self.usage.input.max(1) as f64)
    }

    /// The step whose request has been made and has no reply: it is under way, or it failed.
    pub fn pending_step(&self) -> Option<&Step> {
        self.thinking.as_ref()
    }

    /// The errors of the attempts at a step that has no reply yet.
    pub fn pending_faults(&self) -> &[String] {
        self.thinking.as_ref().map_or(&[], |step| &step.faults)
    }

    /// The call with this id.
    pub fn call(&self, id: CallId) -> Option<&Call> {
        self.calls.get(id.0.checked_sub(1)?)
    }

    /// The call whose tool made the call `id`, then the one that made that, and so on.
    pub fn callers(&self, id: CallId) -> impl Iterator<Item = &Call> {
        let caller = |call: &Call| self.call(call.caller().filter(|caller| *caller < call.id)?);
        std::iter::successors(self.call(id).and_then(caller), move |call| caller(call))
    }

    /// The calls that the tool of `caller` made in any attempt, theirs in turn, and the validators
    /// of all those.
    pub(crate) fn below(&self, caller: CallId) -> impl Iterator<Item = &Call> {
        let served = |call: &Call| match call.purpose? {
            Purpose::Nested(id, _) | Purpose::Arguments(id, _) | Purpose::Result(id, _) => {
                self.call(id).filter(|_| id < call.id)
            }
            _ => None,
        };
        let has_any = self.call(caller).is_some_and(|call| call.descendants > 0);
        let later = self.calls.get(caller.0..).filter(|_| has_any).unwrap_or_default();
        later.iter().filter(move |call| {
            std::iter::successors(Some(*call), |it| served(it))
                .any(|it| it.caller() == Some(caller))
        })
    }

    /// The calls that the tool of `call` made.
    pub fn nested_calls<'a>(&'a self, call: &'a Call) -> impl Iterator<Item = &'a Call> {
        call.nested.iter().filter_map(|id| self.call(*id))
    }

    /// The calls that `step` asked for.
    pub fn calls_of(&self, step: &Step) -> &[Call] {
        self.calls.get(step.calls.clone()).unwrap_or_default()
    }

    /// The calls that the model or the user asked for.
    pub fn asked_calls(&self) -> impl DoubleEndedIterator<Item = &Call> {
        self.calls.iter().filter(|call| call.purpose.is_none())
    }

    /// The calls of the last step or, without a model, the one call.
    pub fn latest_calls(&self) -> &[Call] {
        match (&self.start.goal, self.steps.last()) {
            (Goal::Call { .. }, _) => self.calls.get(..1).unwrap_or_default(),
            (_, step) => step.map(|step| self.calls_of(step)).unwrap_or_default(),
        }
    }

    /// The calls that read what the user named after `step`, or else in the task.
    pub(crate) fn attachments(&self, step: Option<&Step>) -> Vec<&Call> {
        let ids = step.map_or(&self.task_attachments, |step| &step.attachments);
        ids.iter().filter_map(|id| self.call(*id)).collect()
    }

    /// Those of the latest calls that have no outcome yet.
    pub fn unfinished_calls(&self) -> impl Iterator<Item = &Call> {
        self.latest_calls().iter().filter(|call| call.outcome.is_none())
    }

    /// The call whose result stands for `call`'s now: its latest refresh, or else itself.
    pub fn newest<'a>(&'a self, call: &'a Call) -> &'a Call {
        call.refresh.and_then(|id| self.call(id)).filter(|it| it.outcome.is_some()).unwrap_or(call)
    }

    /// How many turns of its conversation its summary does not cover, its own included.
    pub fn open_turns(&self) -> usize {
        let withheld =
            if self.summary == self.start.summary { self.start.withheld_turns } else { 0 };
        let earlier = self.unsummarized_rounds().0.iter().filter(|it| it.ends_turn()).count();
        withheld + earlier + usize::from(self.answer().is_some())
    }

    /// The paths of the passages that the model has been shown, each with its version.
    pub fn seen_versions(&self) -> impl Iterator<Item = (&GuestPath, &str)> {
        self.seen.iter().map(|passage| (&passage.path, passage.version.as_str()))
    }

    /// The asks that hold it up.
    pub fn open_approvals(&self) -> impl Iterator<Item = &Approval> {
        self.approvals.iter().filter(|approval| approval.is_open())
    }

    /// The asks of one call.
    pub fn approvals_of(&self, call: CallId) -> impl Iterator<Item = &Approval> {
        self.approvals.iter().filter(move |approval| approval.ask.call() == Some(call))
    }

    /// `run.calls` as rules see it when `call` is judged: the earlier calls that were let start,
    /// with those that their tools and its own have made.
    pub fn calls_before(&self, call: CallId) -> Vec<PastCall> {
        self.earlier_calls(call, true)
    }

    /// The same when its start is judged, which its own calls follow even after a restart.
    pub fn calls_before_start(&self, call: CallId) -> Vec<PastCall> {
        self.earlier_calls(call, false)
    }

    /// The results in JSON of the calls before `call`, for the rules' `sources`.
    pub fn results_before(&self, call: CallId) -> Vec<PastResult> {
        let earlier = self.calls.iter().filter(|it| it.id < call && it.withheld.is_none());
        let result = |it: &Call| {
            let output = serde_json::from_str(it.outcome.as_ref()?.output()?).ok()?;
            Some(PastResult::new(it.past()?, output))
        };
        earlier.filter_map(result).collect()
    }

    fn earlier_calls(&self, call: CallId, with_own: bool) -> Vec<PastCall> {
        // A step's calls are all numbered before any that their tools make.
        let is_nested = self.callers(call).next().is_some();
        let counts =
            |caller: &Call| (with_own && caller.id == call) || (!is_nested && caller.id < call);
        let earlier =
            self.calls.iter().filter(|it| it.id < call || self.callers(it.id).any(counts));
        self.sibling_calls().chain(earlier.filter_map(Call::past)).collect()
    }

    /// The time that it has worked, up to this moment.
    pub(crate) fn worked_until(&self, now: Timestamp) -> Duration {
        let since = Duration::try_from(now.duration_since(self.updated)).unwrap_or_default();
        let working = self.ending.is_none() && !self.asking;
        self.worked.saturating_add(if working { since } else { Duration::ZERO })
    }
}
