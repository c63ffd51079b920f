//! The control loop: look at the state, take the one step that comes next, and record it.

mod act;
mod caller;
mod conversation;
mod evidence;
mod host_calls;
mod inbox;
mod limits;
mod log;
mod nested;
mod once;
mod repeat;
mod save_reply;
mod shared_tools;
mod summarize;
mod think;
mod verify;

use std::convert::Infallible;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use self::act::{CallRunner, RunStop};
pub use self::inbox::{Inbox, UserMessage};
pub use self::limits::Limits;
use self::shared_tools::SharedTools;
pub use self::think::too_deep;
use crate::consent::Approver;
use crate::context::{Budget, Context, Example, Settings, observation};
use crate::gate::Gate;
use crate::model::{Model, ModelError, Tokenizer, ToolSpec};
use crate::recorder::Recorder;
use crate::review::review;
use crate::run::{Ending, Event, Run};
use crate::store::{Durability, StoreError};

/// Is given the text of a reply as it streams in.
pub type Listener<'a> = &'a (dyn Fn(&str) + Sync);

/// A model, its instructions and its limits.
#[non_exhaustive]
pub struct Agent {
    /// The size of a request.
    pub budget: Budget,
    /// The size of a run.
    pub limits: Limits,
    /// The few-shot examples to choose from.
    pub examples: Vec<Example>,
    /// Whether an answer must cite what the run saw.
    pub require_evidence: bool,
    /// Whether a long result is summarised rather than cut.
    pub summarise_results: bool,
    pub(crate) models: Vec<Model>,
    pub(crate) system_prompt: Option<String>,
    pub(crate) tokenizer: Arc<Tokenizer>,
    tools: SharedTools,
}

/// One run being driven.
struct RunLoop<'a> {
    agent: &'a Agent,
    calls: CallRunner<'a>,
    approver: &'a dyn Approver,
    listener: Listener<'a>,
    tools: &'a [ToolSpec],
    limits: Limits,
    unsaved_reply: Notify,
}

impl Agent {
    /// An agent on the first of `models` that works, with the operator's system prompt if any.
    pub fn new(models: Vec<Model>, system_prompt: Option<&str>) -> Self {
        Self {
            budget: Budget::default(),
            limits: Limits::default(),
            examples: Vec::new(),
            require_evidence: false,
            summarise_results: false,
            models,
            system_prompt: system_prompt.map(str::to_owned),
            tokenizer: Arc::default(),
            tools: SharedTools::default(),
        }
    }

    /// The name of its first model.
    pub fn model_name(&self) -> &str {
        self.models.first().map_or("", Model::name)
    }

    /// Whether any of its models plays a script, whose replies come in one order.
    pub fn is_scripted(&self) -> bool {
        self.models.iter().any(Model::is_script)
    }

    /// Gets its first model ready, so that a download does not count as a run's working time.
    /// With a fallback, a failure is left for the run to meet and recover from.
    pub async fn prepare(&self) -> Result<(), ModelError> {
        match self.models.as_slice() {
            [] => Ok(()),
            [only] => only.prepare().await,
            [first, ..] => first.prepare().await.or(Ok(())),
        }
    }

    /// What the next request of `run` is built from, or `None` if no model is left to ask.
    pub(crate) fn context<'a>(
        &'a self,
        run: &'a Run,
        tools: &'a [ToolSpec],
    ) -> Option<Context<'a>> {
        let settings = Settings {
            models: &self.models,
            budget: &self.budget,
            system_prompt: self.system_prompt.as_ref(),
            examples: &self.examples,
            require_evidence: self.require_evidence,
            tokenizer: &self.tokenizer,
        };
        Context::new(settings, run, tools)
    }

    /// Puts the size of the model in use on record, so that a replay needs no server.
    pub(crate) async fn discover(&self, recorder: &Recorder) {
        let Some(model) = recorder.read(|run| self.models.get(run.model)) else { return };
        let capacity = model.discover().await;
        if recorder.read(|run| run.capacity != capacity) {
            recorder.record(Event::Discovered(capacity));
        }
    }

    /// Carries a new or resumed run on until it ends, has to wait, or is cancelled.
    pub async fn drive(
        &self,
        recorder: &Arc<Recorder>,
        gate: &dyn Gate,
        approver: &dyn Approver,
        listener: Listener<'_>,
        cancel: &CancellationToken,
    ) -> Result<(), StoreError> {
        self.drive_with_inbox(recorder, gate, approver, listener, &Inbox::default(), cancel).await
    }

    /// Like [`Self::drive`]. What arrives in `inbox` joins the run before its next request.
    pub async fn drive_with_inbox(
        &self,
        recorder: &Arc<Recorder>,
        gate: &dyn Gate,
        approver: &dyn Approver,
        listener: Listener<'_>,
        inbox: &Inbox,
        cancel: &CancellationToken,
    ) -> Result<(), StoreError> {
        loop {
            let ending = match self.work(recorder, gate, approver, listener, inbox, cancel).await {
                RunStop::Ended(ending) => ending,
                RunStop::Store(error) => return Err(error),
            };
            let answer = recorder.read(|run| run.steps.last().map(|step| step.reply.text.clone()));
            let reviewed =
                review(gate, recorder, ending, &answer.unwrap_or_default(), cancel).await;
            if let Some(ending) = reviewed? {
                recorder.record(Event::Stopped(ending));
                recorder.save(Durability::Process).await?;
                recorder.read(log::summary);
                return Ok(());
            }
        }
    }

    /// Takes steps until the run has an answer, or cannot go on.
    async fn work(
        &self,
        recorder: &Arc<Recorder>,
        gate: &dyn Gate,
        approver: &dyn Approver,
        listener: Listener<'_>,
        inbox: &Inbox,
        cancel: &CancellationToken,
    ) -> RunStop {
        let tools = &*self.tools.of(gate);
        let host_tools = |run: &Run, name: &str, args: &Value| {
            Some(self.context(run, tools)?.answer_host_call(name, args, gate))
        };
        // The child token is also set when the run is out of time.
        let calls = CallRunner {
            recorder,
            gate,
            cancel: &cancel.child_token(),
            host_tools: Some(&host_tools),
            depth: 0,
        };
        let limits = recorder.read(|run| self.limits.within(&run.start.briefing));
        let unsaved_reply = Notify::new();
        let drive =
            RunLoop { agent: self, calls, approver, listener, tools, limits, unsaved_reply };
        let Err(stop) = tokio::select! {
            stop = drive.cycle(inbox) => stop,
            never = drive.keep_time() => Ok(never),
            never = drive.save_late_replies() => Ok(never),
        };
        match stop {
            RunStop::Ended(Ending::Cancelled) if !cancel.is_cancelled() => {
                RunStop::Ended(recorder.read(|run| limits.out_of_time(run)))
            }
            stop => stop,
        }
    }
}

impl RunLoop<'_> {
    async fn cycle(&self, inbox: &Inbox) -> Result<Infallible, RunStop> {
        let ending = || self.calls.recorder.read(|run| self.limits.ending(run));
        loop {
            // Boxed, so that a run does not keep their size while it waits for its model.
            Box::pin(self.calls.act()).await?;
            let ending = match ending() {
                Some(Ending::Finished) => Box::pin(self.verify()).await?.or_else(ending),
                other => other,
            };
            ending.map_or(Ok(()), |ending| Err(RunStop::Ended(ending)))?;
            Box::pin(self.calls.receive(inbox)).await?;
            Box::pin(self.calls.refresh()).await?;
            let next = async {
                Box::pin(self.check_surge()).await?;
                self.think().await
            };
            self.calls
                .cancel
                .run_until_cancelled(next)
                .await
                .ok_or(RunStop::Ended(Ending::Cancelled))??;
        }
    }

    fn with_context<T>(&self, look: impl FnOnce(Context<'_>) -> T) -> Option<T> {
        self.calls.recorder.read(|run| self.agent.context(run, self.tools).map(look))
    }
}

/// Carries on a run that has one call and no model.
pub async fn drive_call(
    recorder: &Arc<Recorder>,
    gate: &dyn Gate,
    cancel: &CancellationToken,
) -> Result<(), StoreError> {
    drive_call_unsaved(recorder, gate, cancel).await?;
    recorder.save(Durability::Process).await
}

/// The same without the last save. All that comes before an effect is saved, as ever.
#[doc(hidden)]
pub async fn drive_call_unsaved(
    recorder: &Arc<Recorder>,
    gate: &dyn Gate,
    cancel: &CancellationToken,
) -> Result<(), StoreError> {
    let ending = |run: &Run| match run.latest_calls() {
        [call] if call.output().is_none() => {
            Ending::Failed { error: observation(run, call).into_owned(), fallback: None }
        }
        _ => Ending::Finished,
    };
    let ending =
        match (CallRunner { recorder, gate, cancel, host_tools: None, depth: 0 }).act().await {
            Ok(()) => recorder.read(ending),
            Err(RunStop::Ended(ending)) => ending,
            Err(RunStop::Store(error)) => return Err(error),
        };
    recorder.record(Event::Stopped(ending));
    recorder.read(log::summary);
    Ok(())
}
