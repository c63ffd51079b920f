//! `paddock run`

use anyhow::Result;

use super::options::{ModelFlags, Vars};
use crate::args::Global;
use crate::config::MemoryKind;
use crate::exit::{Exit, usage};
use crate::harness::{Harness, Overrides};
use crate::skills::Selection;
use crate::store::Session;
use crate::terminal_run::{Opening, attend};
use crate::text::without_bom;
use crate::workspace::disk;
use crate::{output, route};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What to do, in your own words; `-` reads it from stdin
    task: String,
    #[command(flatten)]
    conversation: Conversation,
}

/// What all the turns of a conversation have in common.
#[derive(Debug, clap::Args)]
pub(crate) struct Conversation {
    /// Go on with the conversation of this name, or begin it
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    #[command(flatten)]
    pub model: ModelFlags,
    #[command(flatten)]
    pub skills: Selection,
    #[command(flatten)]
    pub vars: Vars,
    #[command(flatten)]
    pub route: route::Flags,
}

pub(crate) async fn run(Args { task, conversation }: Args, global: &Global) -> Result<Exit> {
    let task = match task.as_str() {
        "-" => disk::read_stdin()
            .map_err(|cause| usage(format!("cannot read the task from stdin: {cause}")))?,
        _ => task,
    };
    let task = without_bom(&task);
    if task.trim().is_empty() {
        return Err(usage("the task is empty; say what the agent is to do"));
    }
    let harness = Harness::open(global).await?;
    if conversation.session.is_some()
        && harness.workspace().config.memory.kind == MemoryKind::InMemory
    {
        output::warn(
            "with `memory.type: in-memory`, a session has no history from other processes",
        );
    }
    conversation.turn(&harness, task, &mut Session::default(), global.json).await
}

impl Conversation {
    /// Runs one turn. `in_memory` is the conversation so far, for when the store is not to keep it.
    pub(crate) async fn turn(
        &self,
        harness: &Harness,
        task: &str,
        in_memory: &mut Session,
        json: bool,
    ) -> Result<Exit> {
        let harness = &harness.for_session(self.session.as_deref()).await?;
        let overrides = self.model.over(Overrides::new());
        let agent = harness.agent(&overrides)?;
        let memory = &harness.workspace().config.memory;
        let earlier = match (&self.session, memory.kind) {
            (Some(name), MemoryKind::Sqlite) => {
                harness.store().session(name, memory.max_conversation_turns).await?
            }
            _ => in_memory.clone(),
        };
        let mut start = harness.task_with(&self.skills, &agent, task, earlier).await?;
        start.briefing.skills.iter().for_each(|name| output::note(&format!("skill: {name}")));
        (start.session, start.vars, start.overrides) =
            (self.session.clone(), self.vars.to_map(), overrides);
        self.route.steer(harness, &mut start).await?;
        let stopped = attend(harness, Opening::New(start.into()), Some(&agent), !json).await?;
        in_memory.add(&stopped.run, memory.max_conversation_turns);
        Ok(stopped.report(json))
    }
}
