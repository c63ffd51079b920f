//! Takes the calls of a step through their checks and the gate.

use std::sync::Arc;

use futures::future::join_all;
use paddock_policy::nearest;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::caller::abandon;
use super::{log, repeat};
use crate::context::tools::{host_tool, is_allowed};
use crate::gate::{Admission, Gate, Halt};
use crate::recorder::Recorder;
use crate::run::{Call, CallId, Ending, Event, Outcome, Purpose, Run};
use crate::store::StoreError;
use crate::validator::Checked;

/// The most calls that run at once.
const AT_ONCE: usize = 8;

/// Why the loop cannot go on.
pub(super) enum RunStop {
    Ended(Ending),
    Store(StoreError),
}

impl From<StoreError> for RunStop {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

/// Answers a call of one of the host's own tools.
pub(super) type HostTools<'a> = &'a (dyn Fn(&Run, &str, &Value) -> Option<Outcome> + Sync);

/// Carries out the calls of one run.
pub(super) struct CallRunner<'a> {
    pub recorder: &'a Arc<Recorder>,
    pub gate: &'a dyn Gate,
    pub cancel: &'a CancellationToken,
    pub host_tools: Option<HostTools<'a>>,
    /// How many tools are waiting for these calls.
    pub depth: usize,
}

/// A call that passed the loop's own checks.
pub(super) struct Ready {
    id: CallId,
    tool: String,
    args: Value,
}

impl CallRunner<'_> {
    /// Works through the latest calls until each has its outcome.
    ///
    /// Neighbours that only read run together. Nothing starts behind a call that waits, since it
    /// may depend on that call's effect.
    pub(super) async fn act(&self) -> Result<(), RunStop> {
        let calls: Vec<(CallId, String)> = self
            .recorder
            .read(|run| run.unfinished_calls().map(|it| (it.id, it.name.clone())).collect());
        let mut rest = calls.as_slice();
        while !rest.is_empty() {
            let (batch, later) = rest.split_at(self.batch_length(rest));
            rest = later;
            let result =
                self.run_together(&batch.iter().map(|(id, _)| *id).collect::<Vec<_>>()).await;
            if let Err(RunStop::Ended(Ending::Waiting)) = result {
                self.foresee(rest).await?;
            }
            result?;
        }
        self.validate_results(|run| run.latest_calls().iter().collect()).await
    }

    fn batch_length(&self, calls: &[(CallId, String)]) -> usize {
        let joins = |next: &usize| {
            calls[..*next]
                .iter()
                .all(|(_, earlier)| self.gate.may_overlap(earlier, &calls[*next].1))
        };
        1 + (1..calls.len().min(AT_ONCE)).take_while(joins).count()
    }

    pub(super) async fn run_together(&self, batch: &[CallId]) -> Result<(), RunStop> {
        let mut admitted = Vec::new();
        for id in batch {
            if self.cancel.is_cancelled() {
                return Err(RunStop::Ended(Ending::Cancelled));
            }
            self.recorder.read(|run| log::call(run, *id));
            let Some(call) = self.check(*id) else { continue };
            let purpose = |validator: usize| Purpose::Arguments(*id, validator);
            match self
                .validate(Checked::Arguments, Some(&call.tool), purpose, &call.args, "")
                .await?
            {
                Some(reason) => self.end(*id, Outcome::Rejected(reason)),
                None => admitted.extend(self.authorize(call).await?),
            }
        }
        let running = admitted.iter().map(|call| self.execute(call));
        join_all(running).await.into_iter().collect::<Result<(), _>>()?;
        self.recorder.read(|run| batch.iter().for_each(|id| log::result(run, *id)));
        self.require_outcomes(batch)
    }

    /// Gives `call` back if the gate lets it start.
    pub(super) async fn authorize(&self, call: Ready) -> Result<Option<Ready>, StoreError> {
        let admission = self.admission(&call);
        let is_open = |run: &Run| run.call(call.id).is_some_and(|it| it.outcome.is_none());
        match self.gate.authorize(admission).await {
            Ok(()) => return Ok(Some(call)),
            Err(Halt::Store(error)) => return Err(error),
            Err(Halt::Ended(outcome)) if self.recorder.read(is_open) => admission.observe(outcome),
            Err(Halt::Ended(_) | Halt::Waiting) => {}
        }
        Ok(None)
    }

    /// Stops the run if the gate has left one of `calls` open. The others leave no call of their
    /// own waiting.
    pub(super) fn require_outcomes(&self, calls: &[CallId]) -> Result<(), RunStop> {
        let has_ended = |id: &&CallId| {
            self.recorder.read(|run| run.call(**id).is_some_and(|it| it.outcome.is_some()))
        };
        calls.iter().filter(has_ended).for_each(|id| abandon(self.recorder, *id));
        match (calls.iter().all(|id| has_ended(&id)), self.cancel.is_cancelled()) {
            (true, _) => Ok(()),
            (false, true) => Err(RunStop::Ended(Ending::Cancelled)),
            (false, false) => Err(RunStop::Ended(Ending::Waiting)),
        }
    }

    async fn foresee(&self, calls: &[(CallId, String)]) -> Result<(), StoreError> {
        for (id, _) in calls {
            if let Some(Ok(call)) = self.resolve(*id) {
                self.gate.foresee(self.admission(&call)).await?;
            }
        }
        Ok(())
    }

    /// The call, if it is for the gate. Any other ends here.
    pub(super) fn check(&self, id: CallId) -> Option<Ready> {
        self.resolve(id)?.map_err(|outcome| self.end(id, outcome)).ok()
    }

    fn end(&self, id: CallId, outcome: Outcome) {
        if let Some(outcome) = self.recorder.read(|run| Some(run.call(id)?.cut_short(outcome))) {
            self.recorder.record(Event::Observed(id, outcome));
        }
    }

    /// Converted arguments go on record first, so that all that judges the call sees one value.
    fn resolve(&self, id: CallId) -> Option<Result<Ready, Outcome>> {
        let checked = self.recorder.read(|run| Some(self.arguments(run, run.call(id)?)))?;
        if let Ok(args) = &checked
            && self.recorder.read(|run| run.call(id).and_then(Call::args) != Some(args))
        {
            self.recorder.record(Event::Converted(id, args.clone()));
        }
        self.recorder.read(|run| {
            let call = run.call(id)?;
            Some(checked.and_then(|args| self.screen(run, call, args)))
        })
    }

    /// The arguments that the tool of `call` is to get.
    fn arguments(&self, run: &Run, call: &Call) -> Result<Value, Outcome> {
        let own = host_tool(&call.name).zip(self.host_tools);
        let is_hosts = call.purpose.is_some() && call.caller().is_none();
        let allowed = |name: &str| is_hosts || is_allowed(run, name);
        let offer = self.gate.offer(&call.name).filter(|_| allowed(&call.name));
        let Some(signature) = own.map(|(signature, _)| signature).or(offer.map(|it| it.signature))
        else {
            let offers = self.gate.offers();
            let known = offers
                .iter()
                .map(|it| it.signature.spec().name.as_str())
                .filter(|name| allowed(name));
            return Err(Outcome::NoSuchTool(
                nearest(&call.name, known).into_iter().map(str::to_owned).collect(),
            ));
        };
        let args =
            signature.check(call.args().ok_or(Outcome::Unreadable)?).map_err(Outcome::Invalid)?;
        // The host finds its own calls again by their arguments, so those stay as they are.
        let relative = (!is_hosts).then(|| self.gate.relative_paths(&call.name, &args));
        Ok(relative.flatten().and_then(|it| signature.check(&it).ok()).unwrap_or(args))
    }

    /// Ends a call that is a repeat, or that the host answers itself.
    fn screen(&self, run: &Run, call: &Call, args: Value) -> Result<Ready, Outcome> {
        let own = host_tool(&call.name).and(self.host_tools);
        let is_polled = self.gate.offer(&call.name).is_some_and(|it| it.polled);
        let is_new = call.purpose.is_none() && call.beginning.is_none();
        if is_new && !is_polled && repeat::is_repeat(run, call, self.gate) {
            return Err(Outcome::Repeated);
        }
        if let Some(declined) = repeat::declined_before(run, call) {
            return Err(declined);
        }
        match own.and_then(|answer| answer(run, &call.name, &args)) {
            Some(outcome) => Err(outcome),
            None => Ok(Ready { id: call.id, tool: call.name.clone(), args }),
        }
    }

    pub(super) fn admission<'a>(&'a self, Ready { id, tool, args }: &'a Ready) -> Admission<'a> {
        Admission {
            recorder: self.recorder,
            id: *id,
            tool,
            args,
            cancel: self.cancel,
            nested: None,
        }
    }
}
