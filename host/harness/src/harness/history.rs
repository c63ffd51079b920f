//! Gathers what a turn inherits from its conversation, and summarises that on request.

use std::sync::Arc;

use paddock_agent::Agent;
use paddock_agent::model::ToolSpec;
use paddock_agent::run::{Event, Goal, Run, Start};
use paddock_store::{RunStatus, Turn};

use super::Harness;
use super::task::ModelOverrides;
use crate::error::Error;
use crate::gate::SandboxGate;

impl Harness {
    /// Summarises the conversation `name` now, but for its last answer. Gives the number of rounds
    /// that went into the summary.
    pub async fn compact(&self, name: &str, overrides: &ModelOverrides) -> Result<usize, Error> {
        let harness = self.for_session(Some(name)).await.map_err(Error::of_workspace)?;
        let agent = harness.agent(harness.version(), overrides).map_err(Error::of_workspace)?;
        let turns = harness.stored_turns(name).await?;
        let mut start = Start::default();
        let Some(latest) = harness.inherit(&mut start, &turns, &agent).await? else { return Ok(0) };
        start.goal = Goal::Task(latest.start.goal.to_string());
        start.vars.clone_from(&latest.start.vars);
        agent.prepare().await.map_err(|error| Error::Failed(error.to_string()))?;
        let gate = SandboxGate::new(harness.services.clone(), Arc::clone(&self.hooks().approver));
        let Some(compaction) = agent.compact(start, &latest.id, &gate).await else { return Ok(0) };
        let rounds = compaction.rounds;
        let compacted = Event::Compacted(compaction.into());
        self.store().append_together(vec![(latest, vec![compacted])]).await?;
        Ok(rounds)
    }

    /// Gives `start` those of `turns` that have stopped, and the marks of them all. Returns the run
    /// of the latest that it is shown.
    pub(super) async fn inherit(
        &self,
        start: &mut Start,
        turns: &[Turn],
        agent: &Agent,
    ) -> Result<Option<Run>, Error> {
        for turn in turns {
            start.marks.absorb(&turn.marks);
            start.earlier_replies += turn.replies;
        }
        let limit = self.workspace().config.memory.max_conversation_turns;
        let has_stopped = |turn: &&Turn| {
            !turn.rewound && !matches!(turn.status, RunStatus::Queued | RunStatus::Running)
        };
        let stopped: Vec<_> = turns.iter().filter(has_stopped).collect();
        let recent = &stopped[stopped.len().saturating_sub(limit)..];
        start.user_words = recent.iter().map(|turn| turn.task.clone()).collect();

        let (runs, tools, mut latest) = (self.runs(), self.tool_specs(), None::<Run>);
        for turn in stopped.iter().rev().filter(|_| limit > 0) {
            if start.conversation.holds(&turn.run_id, turn.events) {
                continue;
            }
            match (runs.unless_damaged(runs.load(&turn.run_id).await).await?, &latest) {
                (None, _) => {}
                (Some(run), Some(_)) => agent.include(start, run, &tools),
                (Some(run), None) => agent.inherit(start, latest.insert(run).clone(), &tools),
            }
        }
        start.conversation.max_turns = latest.is_some().then_some(limit);
        Ok(latest)
    }

    pub(super) fn tool_specs(&self) -> Vec<ToolSpec> {
        self.catalog().tools.iter().map(|tool| tool.signature.spec().clone()).collect()
    }
}
