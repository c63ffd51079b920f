//! `paddock skills eval` and `promote`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use paddock_agent::skill::Skill;
use paddock_harness::approval::this_user;
use paddock_harness::error::usage;
use paddock_harness::eval::{Comparison, SkillEval};
use paddock_harness::skills::{self, Candidate, Record, Request};
use paddock_harness::text::inert_line;
use paddock_harness::workspace::Workspace;
use paddock_harness::workspace::skills::{SUITE_FILE, SkillFolder};
use paddock_harness::{Answer, Harness};
use serde_json::{Value, json};

use crate::commands::options::ModelFlags;
use crate::exit::Exit;
use crate::output;
use crate::view::eval::{TrialLines, table};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The skill's name
    name: String,
    /// The cases to run, in place of the recorded runs that it was not mined from
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// Run each case this often, both ways
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=100))]
    repeat: u16,
    #[command(flatten)]
    model: ModelFlags,
}

impl Args {
    async fn compare(
        &self,
        harness: &Harness,
        skill: &Skill,
        suite: Option<&Path>,
    ) -> Result<Comparison> {
        let evaluation = SkillEval::new(harness, skill);
        let (suite, overrides) = (evaluation.cases(suite).await?, self.model.overrides());
        let lines = TrialLines::default();
        tokio::select! {
            comparison = evaluation.run(&suite, self.repeat.into(), &overrides, &lines) => comparison,
            // Dropping the evaluation removes its copy.
            _ = tokio::signal::ctrl_c() => bail!("interrupted; nothing was promoted"),
        }
    }
}

/// Evaluates the candidate of that name, or else the skill in use, and changes nothing.
pub(super) async fn eval(args: &Args, harness: &Harness, json: bool) -> Result<Exit> {
    let (workspace, name) = (harness.workspace(), &args.name);
    let candidates = SkillFolder::Candidates.read(workspace);
    let known = candidates.skills().chain(workspace.skills.skills());
    let entry = candidates.find(name).or_else(|| workspace.skills.find(name));
    let entry = entry.ok_or_else(|| skills::no_such("skill", name, known))?;
    // The suite of a mined skill is a draft.
    let own = Some(workspace.root.join(&entry.path).join(SUITE_FILE)).filter(|file| file.is_file());
    let is_mined = !Record::read(workspace, name)?.runs.is_empty();
    let suite = args.suite.clone().or(own.filter(|_| !is_mined));

    let comparison = args.compare(harness, &entry.skill, suite.as_deref()).await?;
    let objections = show(&comparison, json);
    let (status, exit) =
        if objections.is_empty() { ("passed", Exit::Done) } else { ("failed", Exit::Failed) };
    if json {
        let result = json!({ "name": name, "status": status, "objections": objections, "evaluation": comparison });
        output::print_json(&result);
    }
    Ok(exit)
}

pub(super) async fn promote(args: &Args, harness: &Harness, json: bool) -> Result<Exit> {
    let (workspace, name) = (harness.workspace(), &args.name);
    if SkillFolder::Candidates.read(workspace).find(name).is_none()
        && workspace.skills.find(name).is_some()
    {
        return Err(usage(format!(
            "`{name}` is in use already; `paddock skills eval` measures it"
        )));
    }
    let candidate = Candidate::read(workspace, name)?;
    candidate.destination(workspace)?;
    let mut result = json!({ "name": name, "digest": candidate.digest, "approvals": [] });
    let mut exit = Exit::Done;
    if Record::read(workspace, name)?.approver(&candidate).is_none() {
        set_request(workspace, name, None)?;
        let comparison =
            args.compare(harness, &candidate.entry.skill, args.suite.as_deref()).await?;
        let objections = show(&comparison, json);
        (result["objections"], result["evaluation"]) = (json!(objections), json!(comparison));
        exit = if objections.is_empty() {
            let request = Request::new(workspace, &candidate, comparison.summary())?;
            ask(workspace, name, &request, &mut result, json)?
        } else {
            output::note(&format!(
                "`{}` is not promoted, and stays a candidate.",
                inert_line(name)
            ));
            Exit::Failed
        };
    }
    if exit == Exit::Done {
        install(workspace, &candidate, &mut result, json)?;
    }
    if json {
        result["status"] = json!(match exit {
            Exit::Done => "promoted",
            Exit::Waiting => "waiting",
            _ => "failed",
        });
        output::print_json(&result);
    }
    Ok(exit)
}

/// Shows the comparison to a person, and returns its objections.
fn show(comparison: &Comparison, json: bool) -> Vec<String> {
    let objections = comparison.objections();
    if !json {
        for report in [&comparison.without, &comparison.with] {
            output::print(&format!("{}:\n{}\n\n", report.label, table(report).trim_end()));
        }
        output::print(&format!("{}.", comparison.summary()));
        objections.iter().for_each(|it| output::print(&format!("  - {}", inert_line(it))));
    }
    objections
}

/// Puts `request` to whoever is at the terminal, or leaves it to wait.
fn ask(
    workspace: &Workspace,
    name: &str,
    request: &Request,
    result: &mut Value,
    json: bool,
) -> Result<Exit> {
    let id = &request.id;
    set_request(workspace, name, Some(request.clone()))?;
    output::note(&format!("\n{request}"));
    let Some(yes) = (!json).then(|| output::confirm("Promote it?")).flatten() else {
        result["approvals"] = json!([id]);
        output::note(&format!(
            "It waits for a person: paddock approvals approve {id}\nThen: paddock skills promote {}",
            inert_line(name)
        ));
        return Ok(Exit::Waiting);
    };
    let answer = if yes { Answer::Approve } else { Answer::Deny(None) };
    skills::answer(workspace, id, &answer, &this_user("terminal"))?;
    if !yes {
        bail!("`{name}` was not approved, and stays a candidate");
    }
    Ok(Exit::Done)
}

fn install(
    workspace: &Workspace,
    candidate: &Candidate,
    result: &mut Value,
    json: bool,
) -> Result<()> {
    let name = &candidate.entry.skill.name;
    let (path, by) = Record::promote(workspace, candidate)?;
    let path = path.to_string_lossy();
    (result["path"], result["approved_by"]) = (json!(path), json!(by));
    if !json {
        output::print(&inert_line(&format!("promoted {name} to {path}, approved by {by}")));
    }
    Ok(())
}

fn set_request(workspace: &Workspace, name: &str, request: Option<Request>) -> Result<()> {
    Record::update(workspace, name, |record| {
        record.request = request;
        Ok(())
    })
}
