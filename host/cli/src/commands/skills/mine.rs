//! `paddock skills mine`

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use paddock_agent::eval::{Case, ExpectedCall, Suite};
use paddock_agent::skill::{Draft, mine};
use paddock_harness::skills::{self, Record};
use paddock_harness::text::{counted, inert_line};
use paddock_harness::workspace::Workspace;
use paddock_harness::workspace::skills::{SUITE_FILE, SkillFolder, YAML_FILE};
use paddock_harness::{Harness, eval};
use serde_json::json;

use super::list::Known;
use crate::output;

const SUITE_HEADER: &str =
    "# Put values of your own in place of each <value>, then pass this file as --suite.\n";

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// How many runs must have taken a sequence
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(2..))]
    min_runs: u16,
}

pub(super) async fn run(args: &Args, harness: &Harness, json: bool) -> Result<()> {
    let (workspace, episodes) = (harness.workspace(), skills::episodes(harness.store()).await?);
    let tools: Vec<_> = harness.catalog().tools.iter().map(|tool| tool.signature.spec()).collect();
    let drafts = mine(&episodes, &tools, args.min_runs.into());
    if drafts.is_empty() {
        let (runs, least) = (counted(episodes.len(), "successful run"), args.min_runs);
        output::note(&format!("In {runs}, no sequence of two or more tools occurs {least} times."));
    }
    let (known, mut written) = (Known::all(workspace), Vec::new());
    for draft @ Draft { skill, mined, held_out, .. } in &drafts {
        let route = &skill.context_template.tool_order;
        let covers = |Known { entry, .. }: &&Known| {
            entry.skill.name == skill.name || entry.skill.context_template.tool_order == *route
        };
        if let Some(other) = known.iter().find(covers) {
            let (route, status, name) = (route.join(", "), other.status(), &other.entry.skill.name);
            output::note(&inert_line(&format!("{route}: covered by `{name}` ({status})")));
            continue;
        }
        let path = write(workspace, draft)
            .with_context(|| format!("cannot write the candidate `{}`", skill.name))?;
        if !json {
            output::print(&format!("{}  {}", skill.name, path.display()));
        }
        output::note(&advice(draft));
        written.push(json!({
            "name": skill.name, "path": path, "tool_order": route, "trigger": skill.trigger,
            "mined_from": mined.len(), "held_out": held_out.len(),
        }));
    }
    if json {
        output::print_json(&written);
    }
    Ok(())
}

fn advice(Draft { skill, mined, held_out, .. }: &Draft<'_>) -> String {
    let triggers = match skill.trigger.as_slice() {
        [] => "No wording was both common and telling, so write its `trigger`".to_owned(),
        phrases => format!("Triggers: {}", phrases.join(", ")),
    };
    format!(
        "  From {}, with {} held out. {triggers}.\n  Look it over, then: paddock skills promote {}",
        counted(mined.len(), "run"),
        held_out.len(),
        skill.name
    )
}

/// The record comes first and the folder appears whole, so no candidate is without its origin.
fn write(workspace: &Workspace, draft: &Draft<'_>) -> Result<PathBuf> {
    let (name, folder) = (&draft.skill.name, SkillFolder::Candidates.folder(workspace));
    let host = workspace.root.join(&folder);
    fs::create_dir_all(&host)?;
    Record::update(workspace, name, |record| {
        record.runs = draft.mined.iter().map(|episode| episode.run.clone()).collect();
        let tasks = draft.mined.iter().map(|episode| &episode.task).chain(&draft.tasks);
        tasks.for_each(|task| record.add_task(task));
        Ok(())
    })?;
    let stage = tempfile::Builder::new().prefix(".mining-").tempdir_in(&host)?;
    fs::write(stage.path().join(YAML_FILE), serde_saphyr::to_string(&draft.skill)?)?;
    fs::write(
        stage.path().join(SUITE_FILE),
        SUITE_HEADER.to_owned() + &eval::to_yaml(&suite(draft))?,
    )?;
    // A rename replaces no folder that holds anything.
    fs::rename(stage.path(), host.join(name))?;
    Ok(folder.join(name))
}

fn suite(Draft { skill, tasks, .. }: &Draft<'_>) -> Suite {
    let case = |(task, number): (&String, usize)| {
        let mut case = Case::new(format!("draft {number}"), task);
        case.expect.calls =
            skill.context_template.tool_order.iter().map(ExpectedCall::new).collect();
        case
    };
    Suite::new(tasks.iter().zip(1..).map(case).collect())
}
