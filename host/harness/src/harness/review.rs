//! The review of a run that has stopped short of its answer, which nothing drives any more.

use std::sync::Arc;
use std::time::Duration;

use paddock_agent::run::{Ending, Event, Run};
use paddock_agent::{Durability, Recorder, StoreError};

use super::{Harness, RunHooks};
use crate::error::Error;
use crate::gate::{StageReview, Unattended};

#[doc(hidden)]
impl Harness {
    /// Carries out the answer to the review of a run that has failed or met a limit, without asking
    /// the model. `None` for any other run: resuming that sees to its answer.
    pub async fn finish_review(&self, run_id: &str) -> Result<Option<Run>, Error> {
        let root = self.runs().load_root(run_id).await?;
        let is_answered = root.current_review().is_some_and(|it| it.answer.is_some());
        if !(is_answered
            && matches!(root.ending, Some(Ending::Limit { .. } | Ending::Failed { .. })))
        {
            return Ok(None);
        }
        let lifetime = Duration::from_secs(self.workspace().config.approvals.expire_seconds);
        let hooks = RunHooks { approver: Arc::new(Unattended(lifetime)), ..self.hooks() };
        self.review_stopped(root, &hooks).await
    }

    /// Asks about what `root` holds and carries out the answer. Gives the run, which ends as it did
    /// before, or `None` if someone else has taken it up.
    pub async fn review_stopped(&self, root: Run, hooks: &RunHooks) -> Result<Option<Run>, Error> {
        let Some(ending) = root.ending.clone().filter(|_| !root.rewound) else { return Ok(None) };
        let services = self.services.for_run(&root).await?;
        let recorder =
            match Recorder::resume(self.store().leased(), root, self.observer(hooks)).await {
                Err(StoreError::Conflict) => return Ok(None),
                recorder => recorder?,
            };
        if let Some(review) = StageReview::new(&services, &recorder) {
            review.conclude(&*hooks.approver, &ending, &hooks.cancel).await?;
        }
        recorder.record(Event::Stopped(ending));
        recorder.save(Durability::Process).await?;
        Ok(Some(recorder.read(Run::clone)))
    }
}
