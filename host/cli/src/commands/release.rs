//! `paddock release`

use anyhow::Result;
use paddock_harness::Harness;
use paddock_harness::error::usage;
use paddock_harness::release::{Canary, Listed, Release, Rollout, short, status, working_version};
use paddock_harness::text::inert_line;
use paddock_harness::workspace::Workspace;
use serde_json::json;

use crate::args::Global;
use crate::exit::Exit;
use crate::output;
use crate::view::releases;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Freeze the prompts, skills, workflows, context settings and tool schemas
    Create {
        /// A name to know it by, such as v2
        #[arg(value_parser = name)]
        name: Option<String>,
    },
    /// List the releases, newest first
    List,
    /// Send a share of new sessions to a release
    Canary {
        /// Its name, the start of its hash, or `last`
        release: String,
        /// The share, from 1 to 100
        #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..=100))]
        percent: u8,
    },
    /// Compare the completion, errors and cost of the versions in use
    Status,
    /// Switch every session to a release
    Promote {
        /// Its name, the start of its hash, or `last` [default: the canary]
        release: Option<String>,
    },
    /// End the canary or, if there is none, take back the latest promotion
    Rollback,
}

fn name(text: &str) -> Result<String, &'static str> {
    let fits = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let valid = (1..=64).contains(&text.chars().count()) && text.chars().all(fits);
    (valid && text != "last")
        .then(|| text.to_owned())
        .ok_or("use up to 64 letters, digits, dots and dashes, other than `last`")
}

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    // A rollback must work even when a plugin does not load.
    let workspace = || global.workspace();
    let harness = global.harness();
    match args.command {
        Command::Create { name } => create(&harness.await?, name, global.json)?,
        Command::List => list(&Rollout::read(&workspace()?)?, global.json),
        Command::Status => print_status(&harness.await?, global.json).await?,
        Command::Canary { release, percent } => {
            let harness = harness.await?;
            switch(harness.workspace(), global, |it| canary(&harness, it, &release, percent))?;
        }
        Command::Promote { release } => {
            let harness = harness.await?;
            switch(harness.workspace(), global, |it| promote(&harness, it, release.as_deref()))?;
        }
        Command::Rollback => {
            let workspace = workspace()?;
            switch(&workspace, global, |rollout| roll_back(&workspace, rollout))?;
        }
    }
    Ok(Exit::Done)
}

fn create(harness: &Harness, name: Option<String>, json: bool) -> Result<()> {
    // A release whose prompt cannot be read would fail every run.
    harness.agent_on(Vec::new())?;
    let release = Release::create(harness.catalog(), name.as_deref())?;
    if json {
        output::print_json(&json!({ "hash": release.hash, "name": name }));
    } else {
        let hash = short(&release.hash);
        output::print(hash);
        let word = name.as_deref().unwrap_or(hash);
        output::note(&format!("To put it to use: paddock release canary|promote {word}"));
    }
    Ok(())
}

fn list(rollout: &Rollout, json: bool) {
    let role = |hash: &str| match &rollout.canary {
        Some(canary) if canary.hash == hash => Some("canary"),
        _ => (rollout.active() == Some(hash)).then_some("active"),
    };
    let releases = rollout.releases.iter().rev();
    if json {
        let entry = |Listed { hash, name, created }: &Listed| json!({ "hash": hash, "name": name, "created": created, "role": role(hash) });
        return output::print_json(&releases.map(entry).collect::<Vec<_>>());
    }
    if rollout.releases.is_empty() {
        return output::note("No releases. `paddock release create` makes one.");
    }
    output::print(&format!("{:12}  {:20}  {:6}  NAME", "RELEASE", "CREATED", "ROLE"));
    for Listed { hash, name, created } in releases {
        let (role, name) = (role(hash).unwrap_or_default(), name.as_deref().unwrap_or_default());
        let line = format!("{:12}  {created:.0}  {role:6}  {name}", short(hash));
        output::print(&inert_line(line.trim_end()));
    }
}

async fn print_status(harness: &Harness, json: bool) -> Result<()> {
    let statuses = status::in_use(harness.catalog(), harness.store()).await?;
    statuses.iter().filter_map(|it| it.warning.as_deref()).for_each(output::warn);
    if json {
        output::print_json(&statuses);
    } else {
        output::print(&releases::table(&statuses));
    }
    Ok(())
}

/// Makes a change to who gets what, and says how things then stand.
fn switch(
    workspace: &Workspace,
    global: &Global,
    change: impl FnOnce(&mut Rollout) -> Result<()>,
) -> Result<()> {
    let (active, canary) = Rollout::update(workspace, |rollout| {
        change(rollout)?;
        Ok((rollout.active().map(str::to_owned), rollout.canary.clone()))
    })?;
    if global.json {
        output::print_json(&json!({ "active": active, "canary": canary }));
        return Ok(());
    }
    let active = active.as_deref().map_or("the working files", short);
    output::print(&inert_line(&match canary {
        Some(Canary { hash, percent }) => {
            format!("{percent}% of new sessions use {}, and the others {active}.", short(&hash))
        }
        None => format!("Every session now uses {active}."),
    }));
    Ok(())
}

fn canary(harness: &Harness, rollout: &mut Rollout, word: &str, percent: u8) -> Result<()> {
    let hash = checked(harness, rollout.find(word)?)?;
    if rollout.active() == Some(&hash) {
        return Err(usage(format!("every session uses {} already", short(&hash))));
    }
    if rollout.active().is_none() && working_version(harness.catalog())? == hash {
        output::warn(
            "the other sessions use the working files, which are the same as this release; \
             promote an earlier release to have something to compare with",
        );
    }
    rollout.canary = Some(Canary { hash, percent });
    Ok(())
}

fn promote(harness: &Harness, rollout: &mut Rollout, word: Option<&str>) -> Result<()> {
    let hash = match (word, rollout.canary.take()) {
        (Some(word), _) => rollout.find(word)?,
        (None, Some(canary)) => canary.hash,
        (None, None) => return Err(usage("there is no canary; name the release to promote")),
    };
    rollout.promoted.push(checked(harness, hash)?);
    rollout.promoted.dedup();
    Ok(())
}

/// It goes through even if what it returns to is damaged, so that a second one can go further.
fn roll_back(workspace: &Workspace, rollout: &mut Rollout) -> Result<()> {
    if rollout.canary.take().is_none() && rollout.promoted.pop().is_none() {
        return Err(usage("there is nothing to roll back: every session uses the working files"));
    }
    if let Some(Err(damage)) = rollout.active().map(|hash| Release::open(workspace, hash)) {
        output::warn(&format!("{damage:#}"));
    }
    Ok(())
}

/// Checks a release before any session is sent to it.
fn checked(harness: &Harness, hash: String) -> Result<String> {
    let release = Release::open(harness.workspace(), &hash)?;
    release.drift(harness.catalog()).inspect(|drift| output::warn(drift));
    Ok(hash)
}
