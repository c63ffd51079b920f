//! Executes a call, and meanwhile sees through the calls that its tool makes.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::act::{CallRunner, Ready, RunStop};
use super::caller::{Caller, Request};
use crate::gate::{Admission, Halt, NestedCalls};
use crate::run::{CallId, Run};
use crate::store::StoreError;

/// How many tools may wait for one another's calls. Validators count too.
const MAX_DEPTH: usize = 4;

impl CallRunner<'_> {
    /// A nested call is never dropped with its caller, since it may be halfway through an effect.
    pub(super) fn execute<'a>(&'a self, call: &'a Ready) -> BoxFuture<'a, Result<(), StoreError>> {
        let admission = self.admission(call);
        async move {
            self.finish_landing(admission.id).await?;
            let (requests, mut received) = mpsc::unbounded_channel();
            let recorder = Arc::clone(self.recorder);
            let nested: Arc<dyn NestedCalls> =
                Arc::new(Caller { recorder, caller: admission.id, requests });
            let ended = CancellationToken::new();
            let executing = async {
                let _ended = ended.drop_guard_ref();
                let nested = (self.depth < MAX_DEPTH).then_some(&nested);
                self.gate.execute(Admission { nested, ..admission }).await
            };
            let serving = async {
                let inner = CallRunner { host_tools: None, depth: self.depth + 1, ..*self };
                while let Some(Some(Request { id, done })) =
                    ended.run_until_cancelled(received.recv()).await
                {
                    let result = inner.run_nested(id).await.map_err(|stop| match stop {
                        RunStop::Store(error) => Halt::Store(error),
                        RunStop::Ended(_) => Halt::Waiting,
                    });
                    if let Err(Err(Halt::Store(error))) = done.send(result) {
                        return Err(error);
                    }
                }
                Ok(())
            };
            let (executed, served) = futures::join!(executing, serving);
            executed.and(served)
        }
        .boxed()
    }

    /// A commit that a crash interrupted is finished before its caller can take another way.
    async fn finish_landing(&self, caller: CallId) -> Result<(), StoreError> {
        let landing = self.recorder.read(|run| {
            let mut open = run.below(caller).filter(|call| call.outcome.is_none());
            Some(open.find(|call| call.landing)?.id)
        });
        let Some(id) = landing else { return Ok(()) };
        match self.run_together(&[id]).await {
            Err(RunStop::Store(error)) => Err(error),
            _ => Ok(()),
        }
    }

    async fn run_nested(&self, id: CallId) -> Result<(), RunStop> {
        if self.recorder.read(|run| run.call(id).is_some_and(|call| call.outcome.is_none())) {
            self.run_together(&[id]).await?;
        }
        self.validate_results(|run: &Run| Vec::from_iter(run.call(id))).await
    }
}
