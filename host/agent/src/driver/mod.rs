//! The control loop: look at the state, take the one step that comes next, and record it.

mod act;
mod limits;
mod log;
mod repeat;
mod think;

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use self::limits::Limits;
pub use self::think::too_deep;
use crate::consent::Approver;
use crate::context::{self, Budget, Context, observation};
use crate::gate::Gate;
use crate::model::{Model, Tokenizer, ToolSpec};
use crate::recorder::Recorder;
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
    models: Vec<Model>,
    system: String,
    tokenizer: Tokenizer,
}

/// One run being driven.
struct Drive<'a> {
    agent: &'a Agent,
    recorder: &'a Arc<Recorder>,
    gate: &'a dyn Gate,
    approver: &'a dyn Approver,
    listener: Listener<'a>,
    tools: Vec<ToolSpec>,
    /// Set by the caller's cancellation, or when the run is out of time.
    stop: CancellationToken,
}

impl Agent {
    /// An agent on the first of `models` that works, with the operator's system prompt if any.
    pub fn new(models: Vec<Model>, system_prompt: Option<&str>) -> Self {
        Self {
            budget: Budget::default(),
            limits: Limits::default(),
            models,
            system: context::system_prompt(system_prompt),
            tokenizer: Tokenizer::default(),
        }
    }

    /// The name of its first model.
    pub fn model_name(&self) -> &str {
        self.models.first().map_or("", Model::name)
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
        let (tools, stop) = (specs(gate), cancel.child_token());
        let drive = Drive { agent: self, recorder, gate, approver, listener, tools, stop };
        let ending = tokio::select! {
            ending = drive.cycle() => ending?,
            never = drive.keep_time() => match never {},
        };
        let ending = match ending {
            Ending::Cancelled if !cancel.is_cancelled() => {
                recorder.read(|run| self.limits.out_of_time(run))
            }
            ending => ending,
        };
        stop_run(recorder, ending).await
    }

    /// The context of `run`'s next request, or `None` if there is no model left to ask.
    pub(crate) fn context<'a>(&'a self, run: &Run, tools: &'a [ToolSpec]) -> Option<Context<'a>> {
        let model = self.models.get(run.model)?;
        let budget = self.budget.for_model(model).min(run.ceiling.unwrap_or(usize::MAX));
        Some(Context { model, tokenizer: &self.tokenizer, system: &self.system, tools, budget })
    }
}

impl Drive<'_> {
    async fn cycle(&self) -> Result<Ending, StoreError> {
        loop {
            if let Some(ending) = act::act(self.recorder, self.gate, &self.stop).await? {
                return Ok(ending);
            }
            if let Some(ending) = self.recorder.read(|run| self.agent.limits.ending(run)) {
                return Ok(ending);
            }
            let next = async {
                match self.check_surge().await? {
                    Some(ending) => Ok(Some(ending)),
                    None => self.think().await,
                }
            };
            match self.stop.run_until_cancelled(next).await.transpose()? {
                Some(Some(ending)) => return Ok(ending),
                Some(None) => {}
                None => return Ok(Ending::Cancelled),
            }
        }
    }
}

/// Carries on a run that has one call and no model.
pub async fn drive_call(
    recorder: &Arc<Recorder>,
    gate: &dyn Gate,
    cancel: &CancellationToken,
) -> Result<(), StoreError> {
    let ending = act::act(recorder, gate, cancel).await?.unwrap_or_else(|| {
        recorder.read(|run| {
            let failed = run
                .calls
                .iter()
                .find(|call| call.outcome.as_ref().is_none_or(|it| it.output().is_none()));
            failed.map_or(Ending::Finished, |call| Ending::Failed {
                error: observation(run, call).into_owned(),
                fallback: None,
            })
        })
    });
    stop_run(recorder, ending).await
}

async fn stop_run(recorder: &Recorder, ending: Ending) -> Result<(), StoreError> {
    recorder.record(Event::Stopped(ending));
    recorder.save(Durability::Process).await?;
    recorder.read(log::summary);
    Ok(())
}

fn specs(gate: &dyn Gate) -> Vec<ToolSpec> {
    gate.offers().iter().map(|offer| offer.signature.spec().clone()).collect()
}
