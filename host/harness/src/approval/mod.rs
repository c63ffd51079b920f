//! Who answers asks: the operator's program if there is one, and then whoever is at the terminal.

mod answerable;
mod command;
mod inquiry;
mod terminal;

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use paddock_agent::run::{Answer, Ask};
use paddock_agent::{Approver, Recorder};

pub(crate) use self::answerable::{Unanswerable, check_answerable};
pub(crate) use self::inquiry::Inquiry;
use crate::config::ApprovalsConfig;
use crate::output;
use crate::workspace::Workspace;

/// Puts each ask to those who can answer it now.
pub(crate) struct Approvers {
    config: ApprovalsConfig,
    root: PathBuf,
    at_terminal: bool,
    /// Calls that run together ask one at a time.
    turn: tokio::sync::Mutex<()>,
}

impl Approvers {
    /// The operator's program, and the terminal if this process has one.
    pub(crate) fn new(workspace: &Workspace) -> Self {
        Self { at_terminal: terminal::is_attended(), ..Self::unattended(workspace) }
    }

    /// The operator's program alone, for a process whose stdin is not a person's.
    pub(crate) fn unattended(workspace: &Workspace) -> Self {
        let (config, root) = (workspace.config.approvals.clone(), workspace.root.clone());
        Self { config, root, at_terminal: false, turn: Default::default() }
    }
}

#[async_trait]
impl Approver for Approvers {
    async fn answer(&self, recorder: &Recorder, ask: &Ask) -> Option<Answer> {
        if self.config.command.is_none() && !self.at_terminal {
            return None;
        }
        let _turn = self.turn.lock().await;
        let inquiry = Inquiry::of_live(recorder, ask)
            .await
            .inspect_err(|error| output::warn(&format!("{error:#}")))
            .ok()?;
        if let Some(program) = &self.config.command {
            let patience = Duration::from_secs(self.config.timeout_seconds);
            match command::ask(program, &self.root, patience, &inquiry).await {
                Ok(Some(answer)) => return Some(answer),
                Ok(None) => {}
                Err(error) => {
                    output::warn(&format!("`approvals.command` gave no answer: {error:#}"))
                }
            }
        }
        if self.at_terminal { terminal::ask(&inquiry).await } else { None }
    }

    fn lifetime(&self) -> Duration {
        Duration::from_secs(self.config.expire_seconds)
    }
}

/// The account that this process runs as, and the way by which it answers.
pub(crate) fn this_user(through: &str) -> String {
    let name = ["USER", "LOGNAME"].into_iter().find_map(|variable| std::env::var(variable).ok());
    let uid = rustix::process::getuid().as_raw();
    name.map_or_else(
        || format!("uid {uid} ({through})"),
        |name| format!("{name}, uid {uid} ({through})"),
    )
}
