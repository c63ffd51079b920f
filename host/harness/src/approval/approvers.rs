//! Who is asked while a run goes on: the operator's program, and then the front end's approver.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use paddock_agent::run::{Answer, Ask};
use paddock_agent::{Form, FormAnswer, Recorder};
use tokio::sync::Mutex;

use super::answer::Approver;
use super::answerable::check_selection;
use super::command;
use super::view::ApprovalView;
use crate::workspace::Workspace;

/// Puts each ask of one run to those who can answer it now.
pub struct Approvers {
    workspace: Arc<Workspace>,
    front_end: Option<Arc<dyn Approver>>,
    /// Calls that run together ask one at a time.
    asking: Mutex<()>,
}

impl Approvers {
    pub fn new(workspace: &Arc<Workspace>, front_end: Option<Arc<dyn Approver>>) -> Self {
        Self { workspace: Arc::clone(workspace), front_end, asking: Mutex::default() }
    }
}

#[async_trait]
impl paddock_agent::Approver for Approvers {
    async fn answer(&self, recorder: &Recorder, ask: &Ask) -> Option<Answer> {
        let (config, reporter) = (&self.workspace.config.approvals, self.workspace.reporter());
        if config.command.is_none() && self.front_end.is_none() {
            return None;
        }
        let _asking = self.asking.lock().await;
        let view = ApprovalView::of_live(recorder, ask).await;
        let view = view.inspect_err(|error| reporter.warn(&error.to_string())).ok()?;
        let checked = |answer: Answer| {
            let fits = check_selection(ask, &answer.choice);
            fits.inspect_err(|why| reporter.warn(&why.to_string())).ok().map(|()| answer)
        };
        if let Some(program) = &config.command {
            let timeout = Duration::from_secs(config.timeout_seconds);
            match command::ask(program, &self.workspace.root, timeout, &view).await {
                Ok(Some(answer)) => return checked(answer),
                Ok(None) => {}
                Err(error) => {
                    reporter.warn(&format!("`approvals.command` gave no answer: {error:#}"))
                }
            }
        }
        let approver = self.front_end.as_ref()?;
        checked(approver.answer(&view).await?.by(approver.name()))
    }

    async fn fill_in(&self, form: &Form) -> Option<FormAnswer> {
        let _asking = self.asking.lock().await;
        self.front_end.as_ref()?.fill_in(form).await
    }

    fn lifetime(&self) -> Duration {
        Duration::from_secs(self.workspace.config.approvals.expire_seconds)
    }
}
