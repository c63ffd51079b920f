//! Turns a task into the start of a run. The command line, the service and evals all do it here.

use std::sync::Arc;

use paddock_agent::Agent;
use paddock_agent::run::{Event, Goal, Record, Run, Start};
use paddock_agent::workflow::Route;
use paddock_policy::Marks;

use super::Harness;
use super::task::{Mode, Task};
use crate::error::Error;
use crate::{gate, skills, workflow};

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
        let review = task.review.unwrap_or(harness.workspace().config.approvals.review);
        let mut start = harness.start_of(task, &agent).await.map_err(Error::of_request)?;
        (start.release, start.review) = (version, review);
        Ok(Prepared { start, harness, agent: Some(agent) })
    }

    async fn start_of(&self, task: Task, agent: &Agent) -> anyhow::Result<Start> {
        let Task { goal, input, output_schema, mode, session, vars, skills, overrides, .. } = task;
        let (words, project) = (goal.to_string(), self.workspace().config.project.as_deref());
        let mut start = Start::new(goal, "");
        start.output_schema = output_schema;
        if let Some(name) = &session {
            self.inherit(&mut start, &self.stored_turns(name).await?, agent).await?;
        }
        // A later turn carries the earlier ones, so it is compared with turns that carry as much.
        let (project, turns) = (project.unwrap_or_default(), start.history.len());
        start.kind = format!("task {project} {} {turns}", agent.model_name());
        let size = (start.conversation.bytes() / 1024).checked_ilog2();
        start.kind.extend(size.map(|size| format!("/{size}")));
        start.user_words.push(words.clone());
        (start.session, start.vars, start.overrides) = (session, vars, overrides);
        self.add_surroundings(&mut start, input);
        if !matches!(mode, Mode::Free) {
            agent.summarize_old_turns(&mut start, &self.tool_specs());
        }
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

    /// The marks of the `input` come first, since a read rule may look at them.
    fn add_surroundings(&self, start: &mut Start, input: Option<String>) {
        if input.is_some() {
            let cause = || Some("been given piped input".to_owned());
            start.marks.absorb(&Marks { private: cause(), untrusted: cause() });
        }
        let catalog = self.catalog();
        let surroundings = catalog.surroundings(&|path| {
            let run = Run::fold("", [&Record::now(Event::Started(start.clone().into()))]);
            gate::rules_allow(&catalog.policy, &run, path)
        });
        (start.surroundings, start.input) = (Some(surroundings), input);
    }
}
