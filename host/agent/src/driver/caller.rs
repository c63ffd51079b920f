//! The caller's side of a nested call: it is put on record, and then handed to the loop.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::context::observation;
use crate::context::tools::is_allowed;
use crate::gate::{Halt, NestedCalls};
use crate::model::ToolCall;
use crate::recorder::Recorder;
use crate::run::{Call, CallId, Event, Outcome, Purpose};

/// A call that is on record, for the loop to see through.
pub(super) struct Request {
    pub id: CallId,
    pub done: oneshot::Sender<Result<(), Halt>>,
}

/// A call whose tool is running.
pub(super) struct Caller {
    pub recorder: Arc<Recorder>,
    pub caller: CallId,
    pub requests: mpsc::UnboundedSender<Request>,
}

#[async_trait]
impl NestedCalls for Caller {
    fn allows(&self, tool: &str) -> bool {
        self.recorder.read(|run| is_allowed(run, tool))
    }

    async fn call(
        &self,
        ordinal: usize,
        tool: &str,
        arguments: Value,
    ) -> Result<Result<String, String>, Halt> {
        let id = self.find_or_record(ordinal, tool, arguments)?;
        let (done, ended) = oneshot::channel();
        self.requests.send(Request { id, done }).map_err(|_| Halt::Waiting)?;
        ended.await.map_err(|_| Halt::Waiting)??;
        self.recorder.read(|run| {
            let call = run.call(id).ok_or(Halt::Waiting)?;
            Ok(call.output().map(str::to_owned).ok_or_else(|| observation(run, call).into_owned()))
        })
    }
}

impl Caller {
    fn find_or_record(&self, ordinal: usize, tool: &str, arguments: Value) -> Result<CallId, Halt> {
        let Self { recorder, caller, .. } = self;
        let recorded = || recorder.read(|run| run.call(*caller)?.nested.get(ordinal).copied());
        if let Some(id) = recorded() {
            let is_same = |call: &Call| call.name == tool && call.sent.as_ref() == Some(&arguments);
            if recorder.read(|run| run.call(id).is_some_and(is_same)) {
                return Ok(id);
            }
            if let Some(outcome) = recorder.read(|run| run.call(*caller)?.diverged()) {
                return Err(Halt::Ended(outcome));
            }
            abandon(recorder, *caller);
        }
        let purpose = Purpose::Nested(*caller, ordinal);
        recorder.record(Event::Aside(purpose, ToolCall::new(tool, arguments)));
        recorded().ok_or(Halt::Waiting)
    }
}

/// Ends any call that the tool of `caller` left waiting, so that nobody is asked about it.
pub(super) fn abandon(recorder: &Recorder, caller: CallId) {
    let open: Vec<_> = recorder.read(|run| {
        let ending = || Outcome::Failed("its caller no longer waits".to_owned());
        let open = run.below(caller).filter(|call| call.outcome.is_none());
        open.map(|call| Event::Observed(call.id, call.cut_short(ending()))).collect()
    });
    open.into_iter().rev().for_each(|event| recorder.record(event));
}
