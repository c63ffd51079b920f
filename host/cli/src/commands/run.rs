//! `paddock run`

use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::Result;
use paddock_harness::config::MemoryKind;
use paddock_harness::error::usage;
use paddock_harness::text::{inert_line, without_bom};
use paddock_harness::{Harness, Review, Task, disk};
use serde_json::Value;

use super::options::{ModelFlags, Vars, review_mode};
use crate::args::Global;
use crate::exit::Exit;
use crate::piped::StdinFlags;
use crate::{output, terminal_run};

const MAX_SCHEMA_BYTES: u64 = 1 << 20;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What to do, in your own words; `-` reads it from stdin
    task: String,
    #[command(flatten)]
    flags: TaskFlags,
    #[command(flatten)]
    stdin: StdinFlags,
    /// Have the answer be JSON that fits the JSON Schema in this file
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,
    /// Print the text, calls, results and asks as they come, as JSON lines
    #[arg(long, conflicts_with = "json")]
    events: bool,
}

/// What all the turns of a conversation have in common.
#[derive(Debug, clap::Args)]
pub(crate) struct TaskFlags {
    /// Go on with the conversation of this name, or begin it
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
    /// Go on with the latest conversation
    #[arg(long = "continue", conflicts_with = "session")]
    continues: bool,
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
    /// When to ask about changes to files, in place of `approvals.review`: at `each` call, or once
    /// at the `end`
    #[arg(long, value_name = "WHEN", value_parser = review_mode())]
    review: Option<Review>,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let Args { task, mut flags, stdin, output_schema, events } = args;
    let schema = output_schema.as_deref().map(read_schema).transpose()?;
    let is_on_stdin = task == "-";
    let task = match task.as_str() {
        "-" if stdin.wait => {
            return Err(usage("with a task of `-`, stdin is the task; leave out --stdin"));
        }
        "-" => output::read_stdin()
            .map_err(|cause| usage(format!("cannot read the task from stdin: {cause}")))?,
        _ => task,
    };
    let task = without_bom(&task);
    Task::new(task).with_output_schema(schema.clone()).check()?;
    let harness = global.harness().await?;
    if flags.session.is_some() && harness.workspace().config.memory.kind == MemoryKind::InMemory {
        output::warn(
            "with `memory.type: in-memory`, a session has no history from other processes",
        );
    }
    flags.choose_session(&harness).await?;
    let input = if is_on_stdin { None } else { stdin.read()? };
    let streams = !global.json && schema.is_none();
    let task =
        harness.prepare(flags.task(task).with_input(input).with_output_schema(schema)).await?;
    if events {
        return terminal_run::start_with_events(&harness, task).await;
    }
    Ok(terminal_run::start(&harness, task, streams).await?.report(global.json))
}

fn read_schema(file: &Path) -> Result<Value> {
    let refuse = |cause: &dyn Display| {
        usage(format!("cannot read the output schema {}: {cause}", file.display()))
    };
    let text = disk::read_text(file, MAX_SCHEMA_BYTES).map_err(|cause| refuse(&cause))?;
    serde_json::from_str(without_bom(&text))
        .map_err(|cause| refuse(&format!("it is not JSON: {cause}")))
}

impl TaskFlags {
    /// Finds the conversation that `--continue` means, and says so if `--session` names a new one.
    pub(crate) async fn choose_session(&mut self, harness: &Harness) -> Result<()> {
        if self.continues {
            let cure = match harness.workspace().config.memory.kind {
                MemoryKind::Sqlite => "leave out --continue to start one",
                MemoryKind::InMemory => "with `memory.type: in-memory`, none outlasts its process",
            };
            let missing = || usage(format!("there is no conversation to continue; {cure}"));
            self.session = Some(harness.latest_session().await?.ok_or_else(missing)?);
        } else if let Some(name) = &self.session
            && harness.session(name).await?.is_none()
        {
            let name = inert_line(name);
            output::note(&format!("There is no conversation `{name}`, so this starts a new one."));
        }
        Ok(())
    }

    /// The task of one turn.
    pub(crate) fn task(&self, words: &str) -> Task {
        Task::new(words)
            .with_session(self.session.clone())
            .with_review(self.review)
            .with_vars(self.vars.to_map())
            .with_skills((self.no_skills || !self.skills.is_empty()).then(|| self.skills.clone()))
            .with_workflow_or_plan(self.workflow.clone(), self.plan)
            .with_overrides(self.model.overrides())
    }
}
