//! The loop's one way to a tool.

use std::sync::Arc;

use async_trait::async_trait;
use paddock_policy::GuestPath;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::recorder::Recorder;
use crate::run::{Call, CallId, Ending, Event, Outcome, Run, Source};
use crate::store::StoreError;
use crate::tool::Signature;
use crate::validator::Validator;

/// Judges calls, runs them and records what they do.
///
/// A call that the gate is done with has an [`Observed`](crate::run::Event::Observed) event.
/// Any other waits for a person or was cancelled, and is handed over again on resume.
///
/// The provided methods are those of a gate with no index or validators, whose calls run one by one.
#[async_trait]
pub trait Gate: Send + Sync {
    /// The tools on offer.
    fn offers(&self) -> Vec<Offer<'_>>;

    /// The tool called `name`.
    fn offer(&self, name: &str) -> Option<Offer<'_>> {
        self.offers().into_iter().find(|offer| offer.signature.spec().name == name)
    }

    /// Decides whether a call may start. Calls are decided one by one, in order.
    ///
    /// Unless it is implemented, it asks [`admit`](Self::admit).
    async fn authorize(&self, call: Admission<'_>) -> Result<(), Halt> {
        #[allow(deprecated, reason = "a gate that was written for 0.1.0 implements only this")]
        if self.admit(call).await? {
            return Ok(());
        }
        let outcome = call.recorder.read(|run| run.call(call.id)?.outcome.clone());
        Err(outcome.map_or(Halt::Waiting, Halt::Ended))
    }

    /// Whether a call may start. `false` means that it has ended or that it waits.
    ///
    /// Unless it is implemented, it denies every call.
    #[deprecated = "use `authorize`, which says why a call does not start"]
    async fn admit(&self, call: Admission<'_>) -> Result<bool, StoreError> {
        call.observe(Outcome::Denied("the gate authorizes no call".to_owned()));
        Ok(false)
    }

    /// Puts any question about a call whose turn has not come, so that a person can answer a whole
    /// step at once. It decides nothing.
    async fn foresee(&self, _call: Admission<'_>) -> Result<(), StoreError> {
        Ok(())
    }

    /// Runs an authorized call and lands its changes.
    async fn execute(&self, call: Admission<'_>) -> Result<(), StoreError>;

    /// The `arguments` for `tool` with each absolute path into the workspace made relative, or
    /// `None` if they hold no such path.
    fn relative_paths(&self, _tool: &str, _arguments: &Value) -> Option<Value> {
        None
    }

    /// Whether a call of `later` may start while one of `earlier` is still running.
    fn may_overlap(&self, _earlier: &str, _later: &str) -> bool {
        false
    }

    /// Those of a call's inputs that have changed since it looked at them.
    fn changed_inputs(&self, _call: &Call) -> Vec<GuestPath> {
        Vec::new()
    }

    /// The same for each of `calls`, which may be quicker than asking for one after another.
    fn changed_inputs_of_each(&self, calls: &[&Call]) -> Vec<Vec<GuestPath>> {
        calls.iter().map(|call| self.changed_inputs(call)).collect()
    }

    /// Whether a result of an earlier turn may still be shown, by today's policy on the files that
    /// it came from. Records any marks that those files now bring.
    fn readmit(&self, _recorder: &Recorder, _source: &Source) -> bool {
        true
    }

    /// The instructions of the skill `name`, or else the text of one `file` that comes with it.
    /// The error is for the model.
    fn read_skill(&self, _run: &Run, _name: &str, _file: Option<&str>) -> Result<String, String> {
        Err("there are no skills".to_owned())
    }

    /// The tools that check arguments, results and answers.
    fn validators(&self) -> &[Validator] {
        &[]
    }

    /// Searches the operator's documents for `query`. Records what it finds if that is new, and
    /// the marks that come with it.
    async fn retrieve(&self, _recorder: &Recorder, _query: &str) {}

    /// Judges, asks about and lands the changes that a tree of runs has held, as its root is about
    /// to stop with `ending`. Unless its work is complete, nothing lands unasked.
    async fn review(
        &self,
        _root: &Recorder,
        _ending: &Ending,
        _cancel: &CancellationToken,
    ) -> Result<Reviewed, StoreError> {
        Ok(Reviewed::Done)
    }
}

/// How a [`Gate`] has calls made for the tool that it is executing. They go through the same checks
/// as the model's. Which tools that one may call, and how often, is for the gate to check.
#[async_trait]
pub trait NestedCalls: Send + Sync {
    /// Whether the run may use `tool`, which a skill or a workflow's stage can rule out.
    fn allows(&self, tool: &str) -> bool;

    /// Makes the call that follows `ordinal` others of this attempt, and gives its output or else
    /// the words in which a model would be told of its failure.
    ///
    /// If an earlier attempt made the same call here, that one is finished or answered from the
    /// record. If it made another, the caller is halted, unless it has changed nothing so far.
    async fn call(
        &self,
        ordinal: usize,
        tool: &str,
        arguments: Value,
    ) -> Result<Result<String, String>, Halt>;
}

/// How the review of a run's held changes stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reviewed {
    /// Nothing is held any more.
    Done,
    /// The agent is to go on from its stage.
    SentBack,
    /// A person has to decide.
    Pending,
    /// Nobody decided in time. The changes are still held.
    Expired,
}

/// Why a call does not go on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Halt {
    /// It waits for a person, or its run is stopping. It is handed over again on resume.
    Waiting,
    /// It is over, with this outcome.
    Ended(Outcome),
    /// The store failed, so nothing more may happen in the run.
    Store(StoreError),
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// A tool that the model may call.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Offer<'a> {
    /// Its name, description and schema.
    pub signature: &'a Signature,
    /// Whether repeating a call of it makes sense.
    pub polled: bool,
    /// Whether it can only compute and read files, with no way to the network or to other tools.
    /// A call of it may then run before the reply that asks for it is saved.
    pub only_reads: bool,
}

impl<'a> Offer<'a> {
    /// A tool that is not polled, and may do more than read.
    pub fn new(signature: &'a Signature) -> Self {
        Self { signature, polled: false, only_reads: false }
    }
}

/// A call of a known tool with valid arguments.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Admission<'a> {
    /// The run that makes the call.
    pub recorder: &'a Arc<Recorder>,
    /// Its place in that run.
    pub id: CallId,
    /// The tool's name.
    pub tool: &'a str,
    /// The arguments to judge and to run.
    pub args: &'a Value,
    /// Set when the run is to stop.
    pub cancel: &'a CancellationToken,
    /// While it is executed, the way for its tool to call others.
    pub nested: Option<&'a Arc<dyn NestedCalls>>,
}

impl Admission<'_> {
    /// Ends the call.
    pub fn observe(&self, outcome: Outcome) {
        self.recorder.record(Event::Observed(self.id, outcome));
    }
}
