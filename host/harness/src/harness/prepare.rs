//! Turns a task into the start of a run. The command line, the service and evals all do it here.

use std::sync::Arc;

use paddock_agent::run::{Goal, Start};
use paddock_agent::workflow::Route;
use paddock_agent::{Agent, StoreError};
use paddock_store::Session;

use super::Harness;
use super::task::{Mode, Task};
use crate::config::MemoryKind;
use crate::error::Error;
use crate::{skills, workflow};

/// A task that has been checked. No run exists until it is begun, or its start is queued.
pub struct Prepared {
    /// The first event of its run.
    pub start: Start,
    /// On the release that the run is to have.
    pub(super) harness: Harness,
    /// `None` for a call without a model.
    pub(super) agent: Option<Arc<Agent>>,
}

#[doc(hidden)]
impl Harness {
    /// Checks `task`, and gathers what its run inherits: the release, earlier turns and skills.
    pub async fn prepare(&self, task: Task) -> Result<Prepared, Error> {
        self.prepare_with(task, None).await
    }

    /// The same, with `agent` in place of the one that the config describes.
    pub async fn prepare_with(&self, task: Task, agent: Option<Agent>) -> Result<Prepared, Error> {
        task.check()?;
        if let Goal::Call { tool, args } = task.goal {
            // The goal is how an MCP call finds the run that waits for it, quoted or not.
            let checked = self.catalog().tool(&tool).and_then(|it| it.signature.check(&args).ok());
            let goal = Goal::Call { tool, args: checked.unwrap_or(args) };
            // Arguments often come from a script or a model, so they are not a user's words.
            let mut start = Start::new(goal, task.kind.unwrap_or("call"));
            (start.vars, start.marks) = (task.vars, task.marks);
            return Ok(Prepared { start, harness: self.clone(), agent: None });
        }
        let harness =
            self.for_session(task.session.as_deref()).await.map_err(Error::of_workspace)?;
        let version = harness.version();
        let agent = match agent {
            Some(agent) => agent.into(),
            None => harness.agent(version.clone(), &task.overrides).map_err(Error::of_workspace)?,
        };
        let mut start = harness.start_of(task, &agent).await.map_err(Error::of_request)?;
        start.release = version;
        Ok(Prepared { start, harness, agent: Some(agent) })
    }

    async fn start_of(&self, task: Task, agent: &Agent) -> anyhow::Result<Start> {
        let Task { goal, mode, session, vars, skills, overrides, kind: _, marks: _ } = task;
        let Session { mut turns, memory, marks, replies } =
            self.earlier_turns(session.as_deref()).await?;
        let (words, project) = (goal.to_string(), self.workspace().config.project.as_deref());
        // A later turn carries the earlier ones, so it is compared with turns that carry as many.
        let kind =
            format!("task {} {} {}", project.unwrap_or_default(), agent.model_name(), turns.len());

        let mut start = Start::new(goal, kind);
        start.user_words =
            turns.iter().map(|turn| turn.task.clone()).chain([words.clone()]).collect();
        turns.drain(..turns.len().saturating_sub(memory.open_turns));
        (start.history, start.summary) = (turns, memory.summary);
        (start.marks, start.earlier_replies) = (marks, replies);
        (start.session, start.vars, start.overrides) = (session, vars, overrides);
        start.surroundings = Some(self.catalog().surroundings());
        skills::apply(self.catalog(), skills.as_deref(), &mut start)?;
        start.kind.extend(start.briefing.skills.iter().map(|skill| format!(" {skill}")));

        let route = match mode {
            Mode::Free => None,
            Mode::Plan => Some((Route::Plan, "plan".to_owned())),
            Mode::Workflow(name) => {
                Some((workflow::read(self.catalog(), &name)?, format!("workflow {name}")))
            }
        };
        if let Some((route, kind)) = route {
            start.goal = Goal::Route { task: words, route };
            start.kind = format!("{kind} {}", start.kind);
        }
        start.usual_tokens = self.store().usual_tokens(&start.kind).await?;
        Ok(start)
    }

    async fn earlier_turns(&self, session: Option<&str>) -> Result<Session, StoreError> {
        let Some(name) = session else { return Ok(Session::default()) };
        let memory = &self.workspace().config.memory;
        match memory.kind {
            MemoryKind::Sqlite => self.store().session(name, memory.max_conversation_turns).await,
            MemoryKind::InMemory => Ok(self.shared.sessions.get(name)),
        }
    }
}
