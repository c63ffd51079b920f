//! `paddock approvals`

use anyhow::{Context, Result, anyhow};
use paddock_agent::run::Run;
use paddock_harness::approval::this_user;
use paddock_harness::error::usage;
use paddock_harness::runs::{Runs, StoredAsk};
use paddock_harness::text::inert_line;
use paddock_harness::{Answer, ApprovalView, Error, RUST_PLUGIN, Unanswerable, skills};
use paddock_server::mcp;
use paddock_store::Database;
use serde_json::json;

use super::skills::approval;
use crate::args::Global;
use crate::exit::Exit;
use crate::output;
use crate::view::diff::ASK_STYLE;
use crate::view::report::advise_on;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Show everything that waits for a person
    List,
    /// Show one ask, with its arguments, request or diff
    Show { id: String },
    /// Say yes; `paddock resume` then goes on
    Approve {
        id: String,
        /// Also say yes to the shown scope, for the rest of the run or from now on
        #[arg(long, value_name = "SPAN")]
        remember: Option<Span>,
        /// Land only these files or folders of a review, and discard its other changes
        #[arg(long, value_name = "PATH", num_args = 1.., conflicts_with = "remember")]
        only: Vec<String>,
    },
    /// Say no; `paddock resume` then tells the model
    Deny {
        id: String,
        /// Why, for the model to read. It sends a review back; without it, that is discarded
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// List the answers that were given "for this run" or "always"
    Remembered,
    /// Take back a remembered answer
    Revoke { id: String },
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Span {
    Run,
    Always,
}

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let (runs, json) = (global.runs().await?, global.json);
    match args.command {
        Command::List => list(&runs, json).await?,
        Command::Show { id } if skills::is_request(&id) => {
            approval::show(&runs.workspace, &id, json)?
        }
        Command::Show { id } => show(&runs, &id, json).await?,
        Command::Approve { id, remember, only } => {
            let choice = match remember {
                None if !only.is_empty() => Answer::ApproveOnly(only),
                None => Answer::Approve,
                Some(Span::Run) => Answer::ApproveForRun,
                Some(Span::Always) => Answer::ApproveAlways,
            };
            answer(global, &runs, &id, choice).await?;
        }
        Command::Deny { id, reason } => answer(global, &runs, &id, Answer::Deny(reason)).await?,
        Command::Remembered => remembered(&runs.store, json).await?,
        Command::Revoke { id } => revoke(&runs.store, &id, json).await?,
    }
    Ok(Exit::Done)
}

async fn list(runs: &Runs, json: bool) -> Result<()> {
    let (waiting, promotions) = (runs.waiting().await?, skills::waiting(&runs.workspace));
    if json {
        let all =
            waiting.iter().map(|it| json!(it)).chain(promotions.iter().map(|it| it.to_json()));
        output::print_json(&all.collect::<Vec<_>>());
    } else if waiting.is_empty() && promotions.is_empty() {
        output::note("Nothing waits.");
    } else {
        let all = waiting.iter().map(describe).chain(promotions.iter().map(ToString::to_string));
        output::print(&all.collect::<Vec<_>>().join("\n\n"));
    }
    Ok(())
}

async fn show(runs: &Runs, id: &str, json: bool) -> Result<()> {
    let ask = runs.ask(id).await.map_err(with_cure)?;
    let view = runs.view(&ask.run, &ask.approval.ask).await?;
    if json {
        output::print_json(&view)
    } else {
        output::print(&describe(&view))
    }
    Ok(())
}

fn describe(view: &ApprovalView) -> String {
    format!("{}  {}\n  Expires: {:.0}", view.id, view.styled(ASK_STYLE), view.expires)
}

async fn answer(global: &Global, runs: &Runs, id: &str, answer: Answer) -> Result<()> {
    let (by, json) = (this_user("command line"), global.json);
    if skills::is_request(id) {
        return approval::answer(&runs.workspace, id, &answer, &by, json);
    }
    let (ask, _) = runs.answer(id, answer, by.clone()).await.map_err(with_cure)?;
    let has_ended = ask.is_review_of_ended_run();
    let StoredAsk { approval, run, root } = ask;
    let status = if approval.granted() { "approved" } else { "denied" };
    if json {
        output::print_json(&json!({ "id": id, "run_id": run.id, "status": status, "by": by }));
    } else {
        output::print(&format!("{status} {id}"));
    }
    if has_ended {
        return finish_review(global, &run).await;
    }
    let run = runs.load(&root.run_id).await?;
    match run.tree().flat_map(Run::open_approvals).next() {
        Some(next) => output::note(&format!("The run also waits for {}.", next.ask.id)),
        None if root.starter.is_some() => output::note("`paddock serve` goes on with the run."),
        None if approval.ask.attempt().is_some_and(|it| it.plugin == RUST_PLUGIN) => {
            output::note("To go on: resume the run in the program that has this tool.")
        }
        None if run.start.kind == mcp::RUN_KIND => {
            output::note("To go on: have the MCP client make the same call again.")
        }
        None => output::note(&format!("To go on: paddock resume {}", run.id)),
    }
    Ok(())
}

/// Carries out the answer on the changes of a run that has failed or met a limit.
async fn finish_review(global: &Global, before: &Run) -> Result<()> {
    let id = &before.id;
    let finishing = async { anyhow::Ok(global.harness().await?.finish_review(id).await?) };
    let later = || format!("the answer is on record, and `paddock resume {id}` carries it out");
    let Some(run) = finishing.await.with_context(later)? else { return Ok(()) };
    run.warnings.iter().skip(before.warnings.len()).for_each(|warning| output::warn(warning));
    if run.stage.landed.len() > before.stage.landed.len() {
        output::note("The changes have landed.");
    }
    match run.current_review() {
        Some(again) => advise_on(&again.ask),
        None => output::note(&format!("The task is not finished. To go on: paddock resume {id}")),
    }
    Ok(())
}

fn with_cure(error: Error) -> anyhow::Error {
    match error {
        Error::NotFound(what) => usage(format!("{what}; `paddock approvals list` shows them")),
        Error::Unanswerable(why) => match why {
            Unanswerable::Expired(..) => {
                anyhow!("{why}; resume the run, and it goes on without this")
            }
            Unanswerable::Cancelled(_) => anyhow!("{why}; resume the run first"),
            Unanswerable::Moot(_) => anyhow!("{why}; see `paddock approvals list`"),
            Unanswerable::AskedEveryTime(_) => usage(format!("{why}; leave out --remember")),
            Unanswerable::Selection(..) => usage(why.to_string()),
            _ => why.into(),
        },
        other => other.into(),
    }
}

async fn remembered(store: &Database, json: bool) -> Result<()> {
    let answers = store.remembered_answers().await?;
    if json {
        output::print_json(&answers);
        return Ok(());
    }
    if answers.is_empty() {
        output::note("No answer is remembered.");
    }
    for answer in answers {
        let span = answer.run_id.map_or("always".to_owned(), |run| format!("in run {run}"));
        let private = if answer.entry.private { ", even after private data was read" } else { "" };
        let (entry, by) = (&answer.entry, &answer.by);
        let line = format!(
            "{}  {} ({:.12}): {}, {span}{private}; by {by} at {:.0}",
            answer.id, entry.plugin, entry.digest, entry.scope, answer.at
        );
        output::print(&inert_line(&line));
    }
    Ok(())
}

async fn revoke(store: &Database, id: &str, json: bool) -> Result<()> {
    if !store.revoke(id).await? {
        return Err(usage(format!(
            "nothing is remembered as `{id}`; see `paddock approvals remembered`"
        )));
    }
    if json {
        output::print_json(&json!({ "id": id, "status": "revoked" }))
    } else {
        output::print(&format!("revoked {id}"))
    }
    Ok(())
}
