//! `paddock runs settle`

use anyhow::{Result, bail};
use paddock_agent::run::{Call, CallId, CallStatus, Event, Outcome, Run, Settlement};
use paddock_agent::{StoreError, amend, load};
use paddock_harness::Error;
use paddock_harness::approval::this_user;
use paddock_harness::error::usage;
use paddock_harness::runs::Runs;
use paddock_harness::text::inert_line;
use serde_json::{Value, json};

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
#[command(after_help = "Without --happened or --not-happened, it lists the unknown effects.")]
pub(super) struct Args {
    /// The run's id, the start of it, or `last`
    run: Option<String>,
    /// The call's number, if the run has several unknown effects
    call: Option<usize>,
    /// The effect took place
    #[arg(long, group = "word", requires = "run")]
    happened: bool,
    /// It did not, so it may be tried again without asking
    #[arg(long, group = "word", requires = "run")]
    not_happened: bool,
    /// What you found, for the record and the model
    #[arg(long, value_name = "TEXT", requires = "word")]
    note: Option<String>,
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let runs = global.runs().await?;
    let store = &runs.store;
    let ids = match &args.run {
        Some(name) => {
            let id = runs.find(name).await?;
            match runs.load(&id).await {
                Err(Error::Store(damage @ StoreError::Damaged { .. }))
                    if args.happened || args.not_happened =>
                {
                    store.forget_doubts(&id).await?;
                    output::warn(&format!(
                        "all its unknown effects are forgotten, with no note of your word: {damage}"
                    ));
                    return Ok(report(&id, args.happened, global.json));
                }
                run => doubted_parts(&run?),
            }
        }
        None => store.doubted_runs().await?,
    };
    if ids.len() > 1 && (args.happened || args.not_happened) {
        return Err(usage(format!(
            "parts of this run have unknown effects; name one of {}",
            ids.join(", ")
        )));
    }
    let ([id], true) = (ids.as_slice(), args.happened || args.not_happened) else {
        return list(&runs, &ids, global.json).await;
    };
    if store.is_live(id).await?
        && load(store, id).await?.calls.iter().all(|call| call.status() != CallStatus::Unknown)
    {
        bail!("run {id} is still running, and may yet get its reply");
    }
    let word =
        Settlement { happened: args.happened, by: this_user("command line"), note: args.note };
    amend(store, id, |run| anyhow::Ok(Event::Settled(choose(run, args.call)?, word.clone())))
        .await?;
    Ok(report(id, word.happened, global.json))
}

fn report(id: &str, happened: bool, json: bool) -> Exit {
    if json {
        output::print_json(&json!({ "run_id": id, "happened": happened }));
    } else {
        output::print(&format!(
            "settled: it {}",
            if happened { "happened" } else { "did not happen" }
        ));
    }
    Exit::Done
}

/// The runs of a tree that have an unknown effect, or else its root.
fn doubted_parts(root: &Run) -> Vec<String> {
    let doubted = root.tree().filter(|run| unknown(run).next().is_some());
    let ids: Vec<_> = doubted.map(|run| run.id.clone()).collect();
    if ids.is_empty() { vec![root.id.clone()] } else { ids }
}

fn choose(run: &Run, number: Option<usize>) -> Result<CallId> {
    let mut candidates =
        unknown(run).filter(|(call, _)| number.is_none_or(|number| call.id.0 == number));
    match (candidates.next(), candidates.next()) {
        (Some((call, _)), None) => Ok(call.id),
        (Some(_), Some(_)) => Err(usage(format!(
            "run {} has several unknown effects; give the call's number too",
            run.id
        ))),
        (None, _) => Err(usage(format!(
            "run {} has no such unknown effect; `paddock runs settle` lists them",
            run.id
        ))),
    }
}

/// The calls whose effect is unknown, those of a process that died included, each with the reason.
fn unknown(run: &Run) -> impl Iterator<Item = (&Call, String)> {
    run.calls.iter().filter(|call| call.settlement.is_none()).filter_map(|call| {
        match &call.outcome {
            Some(Outcome::Unknown(reason)) => Some((call, reason.clone())),
            Some(_) => None,
            None => call
                .unanswered_effect()
                .map(|sent| (call, format!("{sent} was sent and has no reply"))),
        }
    })
}

async fn list(runs: &Runs, ids: &[String], json: bool) -> Result<Exit> {
    let mut effects: Vec<Value> = Vec::new();
    for id in ids {
        let Some(run) = runs.unless_damaged(load(&runs.store, id).await).await? else { continue };
        for (call, reason) in unknown(&run) {
            if !json {
                output::print(&inert_line(&format!("{id} {}  {}: {reason}", call.id, call.name)));
            }
            effects.push(json!({ "run_id": id, "call": call.id, "tool": call.name, "params": call.args(), "reason": reason }));
        }
    }
    match (json, effects.is_empty()) {
        (true, _) => output::print_json(&effects),
        (false, true) => output::note("No effect is unknown."),
        (false, false) => output::note(
            "Say what became of one: paddock runs settle RUN [CALL] --happened|--not-happened",
        ),
    }
    Ok(Exit::Done)
}
