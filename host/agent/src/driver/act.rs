//! Takes the calls of a step through their checks and the gate.

use std::sync::Arc;

use futures::future::join_all;
use paddock_policy::nearest;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{log, repeat};
use crate::gate::{Admission, Gate};
use crate::recorder::Recorder;
use crate::run::{Call, CallId, Ending, Event, Outcome, Run};
use crate::store::StoreError;

/// The most calls that run at once.
const AT_ONCE: usize = 8;

/// A call that passed the loop's own checks.
struct Checked {
    id: CallId,
    tool: String,
    args: Value,
}

/// Works through the calls that have no outcome. Returns why the run must stop, if any is left.
///
/// Neighbours that only read run together. Nothing starts behind a call that waits, since it may
/// depend on that call's effect.
pub(super) async fn act(
    recorder: &Arc<Recorder>,
    gate: &dyn Gate,
    cancel: &CancellationToken,
) -> Result<Option<Ending>, StoreError> {
    let acting = Acting { recorder, gate, cancel };
    let calls: Vec<(CallId, String)> =
        recorder.read(|run| run.unfinished_calls().map(|it| (it.id, it.name.clone())).collect());
    let mut rest = calls.as_slice();
    while !rest.is_empty() {
        let (batch, later) = rest.split_at(acting.batch_length(rest));
        rest = later;
        let done = acting.run_together(batch).await?;
        if !done && cancel.is_cancelled() {
            return Ok(Some(Ending::Cancelled));
        }
        if !done {
            acting.foresee(rest).await?;
            return Ok(Some(Ending::Waiting));
        }
    }
    Ok(None)
}

struct Acting<'a> {
    recorder: &'a Arc<Recorder>,
    gate: &'a dyn Gate,
    cancel: &'a CancellationToken,
}

impl Acting<'_> {
    fn batch_length(&self, calls: &[(CallId, String)]) -> usize {
        let joins = |next: &usize| {
            calls[..*next]
                .iter()
                .all(|(_, earlier)| self.gate.may_overlap(earlier, &calls[*next].1))
        };
        1 + (1..calls.len().min(AT_ONCE)).take_while(joins).count()
    }

    /// Whether every call of `batch` has its outcome afterwards.
    async fn run_together(&self, batch: &[(CallId, String)]) -> Result<bool, StoreError> {
        let mut admitted = Vec::new();
        for (id, _) in batch {
            if self.cancel.is_cancelled() {
                return Ok(false);
            }
            self.recorder.read(|run| log::call(run, *id));
            match self.check(*id) {
                Some(Ok(call)) if self.gate.admit(self.admission(&call)).await? => {
                    admitted.push(call)
                }
                Some(Err(outcome)) => self.recorder.record(Event::Observed(*id, outcome)),
                Some(Ok(_)) | None => {}
            }
        }
        let running = admitted.iter().map(|call| self.gate.execute(self.admission(call)));
        join_all(running).await.into_iter().collect::<Result<(), _>>()?;
        Ok(self.recorder.read(|run| {
            batch.iter().for_each(|(id, _)| log::result(run, *id));
            batch.iter().all(|(id, _)| run.call(*id).is_some_and(|call| call.outcome.is_some()))
        }))
    }

    async fn foresee(&self, calls: &[(CallId, String)]) -> Result<(), StoreError> {
        for (id, _) in calls {
            if let Some(Ok(call)) = self.check(*id) {
                self.gate.foresee(self.admission(&call)).await?;
            }
        }
        Ok(())
    }

    fn check(&self, id: CallId) -> Option<Result<Checked, Outcome>> {
        self.recorder.read(|run| {
            let call = run.call(id)?;
            Some(check(run, call, self.gate).map_err(|outcome| call.cut_short(outcome)))
        })
    }

    fn admission<'a>(&'a self, Checked { id, tool, args }: &'a Checked) -> Admission<'a> {
        Admission { recorder: self.recorder, id: *id, tool, args, cancel: self.cancel }
    }
}

fn check(run: &Run, call: &Call, gate: &dyn Gate) -> Result<Checked, Outcome> {
    let Some(offer) = gate.offer(&call.name) else {
        let offers = gate.offers();
        let names = nearest(&call.name, offers.iter().map(|it| it.signature.spec().name.as_str()));
        return Err(Outcome::NoSuchTool(names.into_iter().map(str::to_owned).collect()));
    };
    let sent = call.args().ok_or(Outcome::Unreadable)?;
    let args = offer.signature.check(sent).map_err(Outcome::Invalid)?;
    if !offer.polled && call.beginning.is_none() && repeat::is_repeat(run, call, gate) {
        return Err(Outcome::Repeated);
    }
    Ok(Checked { id: call.id, tool: call.name.clone(), args })
}
