//! `paddock approvals`

use anyhow::{Context, Result, anyhow};
use jiff::Timestamp;
use paddock_agent::run::{Answer, Approval, Ask, Choice, Event, Run};
use paddock_agent::{amend, load};
use serde_json::json;

use super::skills::approval;
use crate::approver::{Inquiry, Unanswerable, check_answerable, this_user};
use crate::args::Global;
use crate::exit::{Exit, usage};
use crate::harness::open_store;
use crate::output;
use crate::skills;
use crate::store::Database;
use crate::text::inert_line;
use crate::workspace::Workspace;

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
    },
    /// Say no; `paddock resume` then tells the model
    Deny {
        id: String,
        /// Why, for the model to read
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
    let workspace = Workspace::open(global.config.as_deref())?;
    let (store, json) = (open_store(&workspace).await?, global.json);
    match args.command {
        Command::List => list(&workspace, &store, json).await?,
        Command::Show { id } if skills::is_request(&id) => approval::show(&workspace, &id, json)?,
        Command::Show { id } => show(&store, &id, json).await?,
        Command::Approve { id, remember } => {
            let choice = match remember {
                None => Choice::Once,
                Some(Span::Run) => Choice::Run,
                Some(Span::Always) => Choice::Always,
            };
            answer(&workspace, &store, &id, choice, json).await?;
        }
        Command::Deny { id, reason } => {
            answer(&workspace, &store, &id, Choice::No(reason), json).await?
        }
        Command::Remembered => remembered(&store, json).await?,
        Command::Revoke { id } => revoke(&store, &id, json).await?,
    }
    Ok(Exit::Done)
}

async fn list(workspace: &Workspace, store: &Database, json: bool) -> Result<()> {
    let mut waiting = Vec::new();
    for id in store.asking().await? {
        let run = load(store, &id).await?;
        for approval in run.open_approvals().filter(|it| !it.expired(Timestamp::now())) {
            waiting.push(Inquiry::of(store, &run, &approval.ask).await?);
        }
    }
    let promotions = skills::waiting(workspace);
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

async fn show(store: &Database, id: &str, json: bool) -> Result<()> {
    let run = load(store, Ask::run_of(id).unwrap_or_default()).await?;
    let inquiry = Inquiry::of(store, &run, &find(&run, id)?.ask).await?;
    if json {
        output::print_json(&inquiry)
    } else {
        output::print(&describe(&inquiry))
    }
    Ok(())
}

fn describe(inquiry: &Inquiry) -> String {
    format!("{}  {inquiry}\n  Expires: {:.0}", inquiry.id, inquiry.expires)
}

async fn answer(
    workspace: &Workspace,
    store: &Database,
    id: &str,
    choice: Choice,
    json: bool,
) -> Result<()> {
    let answer = Answer { choice, by: this_user("command line") };
    if skills::is_request(id) {
        return approval::answer(workspace, id, &answer, json);
    }
    let asking = load(store, Ask::run_of(id).unwrap_or_default()).await?;
    find(&asking, id)?;
    let root = store.summary(asking.root()).await?.context("its run has been pruned")?;
    let run = amend(store, &asking.id, |run| {
        check_answerable(find(run, id)?, &root, &answer.choice).map_err(with_cure)?;
        anyhow::Ok(Event::Answered(id.to_owned(), answer.clone()))
    })
    .await?;
    let status = if matches!(answer.choice, Choice::No(_)) { "denied" } else { "approved" };
    if json {
        output::print_json(
            &json!({ "id": id, "run_id": run.id, "status": status, "by": answer.by }),
        );
    } else {
        output::print(&format!("{status} {id}"));
    }
    let run = crate::route::root_of(store, run).await?;
    match run.tree().flat_map(Run::open_approvals).next() {
        Some(next) => output::note(&format!("The run also waits for {}.", next.ask.id)),
        None if root.starter.is_some() => output::note("`paddock serve` goes on with the run."),
        None if run.start.kind == crate::mcp::RUN_KIND => {
            output::note("To go on: have the MCP client make the same call again.")
        }
        None => output::note(&format!("To go on: paddock resume {}", run.id)),
    }
    Ok(())
}

fn with_cure(why: Unanswerable) -> anyhow::Error {
    match why {
        Unanswerable::Decided { .. } => why.into(),
        Unanswerable::Expired(..) => anyhow!("{why}; resume the run, and it goes on without this"),
        Unanswerable::Cancelled(_) => anyhow!("{why}; resume the run first"),
        Unanswerable::Moot(_) => anyhow!("{why}; see `paddock approvals list`"),
        Unanswerable::AskedEveryTime(_) => usage(format!("{why}; leave out --remember")),
    }
}

fn find<'a>(run: &'a Run, id: &str) -> Result<&'a Approval> {
    let found = run.approvals.iter().find(|approval| approval.ask.id == id);
    found.ok_or_else(|| {
        usage(format!("there is no approval `{id}`; `paddock approvals list` shows them"))
    })
}

async fn remembered(store: &Database, json: bool) -> Result<()> {
    let answers = store.standing().await?;
    if json {
        output::print_json(&answers);
        return Ok(());
    }
    if answers.is_empty() {
        output::note("No answer is remembered.");
    }
    for answer in answers {
        let span = answer.run_id.map_or("always".to_owned(), |run| format!("in run {run}"));
        let private = if answer.entry.private { ", even when private" } else { "" };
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
