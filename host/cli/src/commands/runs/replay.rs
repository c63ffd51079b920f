//! `paddock runs replay`

use std::env;

use anyhow::Result;
use paddock_agent::model::HeaderSource;
use paddock_agent::run::{Access, Deed, Event, Goal, Run};
use paddock_agent::{Agent, Difference, Store};
use paddock_harness::Harness;
use paddock_harness::catalog::Catalog;
use paddock_harness::diff::unified;
use paddock_harness::gate::judge_past_call;
use paddock_harness::harness::ModelOverrides;
use paddock_harness::text::counted;
use paddock_policy::Basis;
use serde_json::{Value, json};

use crate::args::Global;
use crate::commands::options::ModelFlags;
use crate::commands::policy::explain;
use crate::exit::Exit;
use crate::output;
use crate::view::{diff, tree};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The run's id, the start of it, or `last`
    run: String,
    #[command(flatten)]
    model: ModelFlags,
}

pub(super) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let harness = global.harness().await?;
    let root = harness.runs().load_named(&args.run).await?;
    let harness = harness.for_run(&root.start)?;
    let agent = match root.start.goal {
        Goal::Call { .. } => Agent::new(Vec::new(), None),
        _ => offline_agent(
            &harness,
            &root.start.overrides.clone().into_iter().chain(args.model.overrides()).collect(),
        )?,
    };
    let catalog = harness.catalog();
    let tools: Vec<_> = catalog.tools.iter().map(|tool| tool.signature.spec().clone()).collect();
    let (mut same_requests, mut parted, mut part) = (0, None, None);
    for run in root.tree() {
        let records = harness.store().records(&run.id).await?;
        let replay = agent
            .replay(&run.id, &records, &tools, |run, event| judged_otherwise(catalog, run, event));
        same_requests += replay.same;
        if let Some(Difference { step, recorded, today }) = replay.difference {
            parted = Some((step, unified(&format!("{recorded:#}\n"), &format!("{today:#}\n"))));
            part = Some(run);
            break;
        }
    }
    if global.json {
        let (step, diff) = parted.clone().unzip();
        let same = parted.is_none();
        output::print_json(
            &json!({ "run_id": root.id, "same": same, "same_requests": same_requests, "differs_in": part.map(|run| &run.id), "step": step, "diff": diff }),
        );
    } else if let Some((step, diff)) = &parted {
        output::print(&format!(
            "{}step {step} differs (- recorded, + today)\n{}",
            part.map(tree::tag).unwrap_or_default(),
            diff::coloured(diff)
        ));
    } else {
        output::print(&format!("the same: {}", counted(same_requests, "request")));
    }
    Ok(if parted.is_none() { Exit::Done } else { Exit::Failed })
}

/// Nothing is sent, so a key that is missing can be anything.
fn offline_agent(harness: &Harness, overrides: &ModelOverrides) -> Result<Agent> {
    let agent =
        |env: &dyn Fn(&str) -> Option<String>| harness.agent_on(harness.models(overrides, env)?);
    agent(&|name| env::var(name).ok()).or_else(|_| {
        let configs = harness.workspace().config.model.flatten();
        let headers = || configs.iter().flat_map(|it| it.headers.values());
        let is_key = |name: &str| {
            name.ends_with("_KEY")
                || configs.iter().any(|it| it.api_key_env.as_deref() == Some(name))
                || headers().any(|it| matches!(it, HeaderSource::Env { env } if env == name))
        };
        let env =
            |name: &str| env::var(name).ok().or_else(|| is_key(name).then(|| "unused".to_owned()));
        agent(&env)
    })
}

/// A result is only what the run would get today if today's policy decides as that day's did.
fn judged_otherwise(catalog: &Catalog, run: &Run, event: &Event) -> Option<(Value, Value)> {
    let Event::Judged(
        id,
        Access { deed: deed @ (Deed::Action(_) | Deed::Exec(_)), decision: then },
    ) = event
    else {
        return None;
    };
    if matches!(then.basis, Basis::Sandbox | Basis::Remembered | Basis::UnknownEffect) {
        return None;
    }
    let call = run.call(*id)?;
    let now =
        judge_past_call(catalog, run, call, |policy, then| explain(policy, then, deed))??.decision;
    let shown = |verdict, reason| json!({ "tool": call.name, "action": deed.to_string(), "decision": verdict, "reason": reason });
    (now.verdict != then.verdict)
        .then(|| (shown(then.verdict, &then.reason), shown(now.verdict, &now.reason)))
}
