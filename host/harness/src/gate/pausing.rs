//! Pauses a call's clock while a person is asked, so that another call can run.

use std::time::Duration;

use async_trait::async_trait;
use paddock_agent::run::{Answer, Ask};
use paddock_agent::{Approver, Recorder};
use paddock_sandbox::runtime::Clock;

/// Pauses `clock` for as long as `approver` takes, so that another call may run meanwhile.
pub(super) struct PausingApprover<'a> {
    pub approver: &'a dyn Approver,
    pub clock: &'a Clock,
}

#[async_trait]
impl Approver for PausingApprover<'_> {
    async fn answer(&self, recorder: &Recorder, ask: &Ask) -> Option<Answer> {
        let _paused = self.clock.pause();
        self.approver.answer(recorder, ask).await
    }

    fn lifetime(&self) -> Duration {
        self.approver.lifetime()
    }
}
