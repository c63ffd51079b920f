//! `paddock run`

use anyhow::Result;
use paddock_harness::config::MemoryKind;
use paddock_harness::error::usage;
use paddock_harness::text::without_bom;
use paddock_harness::{Harness, Task};

use super::options::{ModelFlags, Vars};
use crate::args::Global;
use crate::exit::Exit;
use crate::{output, terminal_run};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What to do, in your own words; `-` reads it from stdin
    task: String,
    #[command(flatten)]
    flags: TaskFlags,
}

/// What all the turns of a conversation have in common.
#[derive(Debug, clap::Args)]
pub(crate) struct TaskFlags {
    /// Go on with the conversation of this name, or begin it
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    #[command(flatten)]
    pub model: ModelFlags,
    /// Use this skill, and not those that the task matches; may be given again
    #[arg(long = "skill", value_name = "NAME")]
    skills: Vec<String>,
    /// Use no skill
    #[arg(long, conflicts_with = "skills")]
    no_skills: bool,
    #[command(flatten)]
    vars: Vars,
    /// Follow the stages in workflows/NAME.yaml
    #[arg(long, value_name = "NAME", conflicts_with = "plan")]
    workflow: Option<String>,
    /// Have the model split the task into subtasks first
    #[arg(long)]
    plan: bool,
}

pub(crate) async fn run(Args { task, flags }: Args, global: &Global) -> Result<Exit> {
    let task = match task.as_str() {
        "-" => output::read_stdin()
            .map_err(|cause| usage(format!("cannot read the task from stdin: {cause}")))?,
        _ => task,
    };
    let task = without_bom(&task);
    Task::new(task).check()?;
    let harness = global.harness().await?;
    if flags.session.is_some() && harness.workspace().config.memory.kind == MemoryKind::InMemory {
        output::warn(
            "with `memory.type: in-memory`, a session has no history from other processes",
        );
    }
    flags.turn(&harness, task, global.json).await
}

impl TaskFlags {
    /// Runs one turn, and prints its result.
    pub(crate) async fn turn(&self, harness: &Harness, words: &str, json: bool) -> Result<Exit> {
        let task = Task::new(words)
            .with_session(self.session.clone())
            .with_vars(self.vars.to_map())
            .with_skills((self.no_skills || !self.skills.is_empty()).then(|| self.skills.clone()))
            .with_workflow_or_plan(self.workflow.clone(), self.plan)
            .with_overrides(self.model.overrides());
        Ok(terminal_run::start(harness, harness.prepare(task).await?, !json).await?.report(json))
    }
}
