//! `paddock policy`

use anyhow::Result;
use paddock_agent::Store;
use paddock_agent::run::{Access, Beginning, Deed, Event, Run};
use paddock_harness::Harness;
use paddock_harness::catalog::Catalog;
use paddock_harness::config::read_yaml;
use paddock_harness::error::usage;
use paddock_harness::gate::judge_past_call;
use paddock_harness::text::{counted, inert, inert_line};
use paddock_policy::{
    Action, Decision, Explanation, Imagined, KnownTool, Policy, Situation, Verdict, suggest,
};
use serde::Serialize;
use serde_json::{Value, json};

use crate::args::Global;
use crate::exit::Exit;
use crate::output;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Check the rules, and run their examples
    Check,
    /// Show every rule that matches an action, and why one wins
    #[command(after_help = EXPLAIN_EXAMPLES)]
    Explain {
        /// A run (its id, the start of it, or `last`), or an imagined action in YAML or JSON
        #[arg(value_name = "RUN|ACTION")]
        subject: String,
        /// Of a run, only this call
        #[arg(long, value_name = "N")]
        call: Option<usize>,
    },
    /// Print the smallest grants that cover what a run used
    Suggest {
        /// The run's id, the start of it, or `last`
        run: String,
    },
}

const EXPLAIN_EXAMPLES: &str = "Examples:
  paddock policy explain last
  paddock policy explain '{tool: refund_order, args: {order_id: A1001, amount: 600}}'
  paddock policy explain '{action: write, tool: write_file, path: notes/a.md}'
  paddock policy explain '{action: http, tool: fetch_url, url: https://example.com, private: true}'
  paddock policy explain '{tool: run_shell, argv: [cargo, publish]}'";

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    match args.command {
        Command::Check => return Ok(check(global.harness().await?.catalog(), global.json)),
        Command::Explain { subject, .. } if subject.contains(':') => {
            imagine(global.harness().await?.catalog(), &subject, global.json)?;
        }
        Command::Explain { subject, call } => {
            recall(&global.harness().await?, &subject, call, global.json).await?
        }
        Command::Suggest { run } => {
            let harness = global.harness().await?;
            let run = harness.runs().load_named(&run).await?;
            least_grants(&harness.catalog().policy, &run, global.json);
        }
    }
    Ok(Exit::Done)
}

fn known_tools(catalog: &Catalog) -> Vec<KnownTool<'_>> {
    let tools = catalog.tools.iter().map(|tool| KnownTool {
        name: tool.name(),
        plugin: &tool.plugin.name,
        schema: tool.signature.schema(),
        read_only: tool.read_only,
    });
    tools.collect()
}

/// Rules are to see imagined arguments as they would see real ones.
fn converter(catalog: &Catalog) -> impl Fn(&str, Value) -> Value {
    |name, args| catalog.tool(name).map(|tool| tool.signature.convert(&args)).unwrap_or(args)
}

fn check(catalog: &Catalog, json: bool) -> Exit {
    let results = catalog.policy.check_with(&known_tools(catalog), converter(catalog));
    let (rules, failed) =
        (catalog.policy.rules.len(), results.iter().filter(|it| !it.passed).count());
    if json {
        output::print_json(&json!({ "rules": rules, "failed": failed, "examples": results }));
    } else {
        results.iter().for_each(|result| output::print(&inert(&result.to_string())));
        output::print(&format!(
            "{}, {}, {failed} failed",
            counted(rules, "rule"),
            counted(results.len(), "example")
        ));
    }
    if failed == 0 { Exit::Done } else { Exit::Failed }
}

fn imagine(catalog: &Catalog, text: &str, json: bool) -> Result<()> {
    let imagined = read_yaml::<Imagined>("the action", text)?.map_args(converter(catalog));
    let explanation = catalog.policy.imagine(&imagined, &known_tools(catalog)).map_err(usage)?;
    if json {
        output::print_json(&explanation)
    } else {
        output::print(&inert(&explanation.to_string()))
    }
    Ok(())
}

/// A past decision, beside how today's policy would come to its own.
#[derive(Serialize)]
struct Recalled<'a> {
    call: usize,
    tool: String,
    action: String,
    recorded: &'a Decision,
    today: Option<Explanation>,
}

/// How `policy` judges `deed`, if that is for the policy to judge.
pub(super) fn explain(
    policy: &Policy,
    situation: &Situation<'_>,
    deed: &Deed,
) -> Option<Explanation> {
    match deed {
        Deed::Action(action) => Some(policy.explain(situation, action)),
        Deed::Exec(exec) => Some(policy.explain_exec(situation, exec)),
        _ => None,
    }
}

async fn recall(harness: &Harness, name: &str, only: Option<usize>, json: bool) -> Result<()> {
    let id = harness.runs().find(name).await?;
    let records = harness.store().records(&id).await?;
    let (mut run, mut recalled) = (Run::fold(&id, []), Vec::new());
    for record in &records {
        if let Event::Judged(id, Access { deed, decision }) = &record.event
            && matches!(deed, Deed::Action(_) | Deed::Exec(_))
            && let Some(call) = run.call(*id).filter(|_| only.is_none_or(|only| only == id.0))
        {
            let today = judge_past_call(harness.catalog(), &run, call, |policy, then| {
                explain(policy, then, deed)
            });
            let today = today.flatten();
            let (tool, action) = (call.name.clone(), deed.to_string());
            recalled.push(Recalled { call: id.0, tool, action, recorded: decision, today });
        }
        run.apply(record);
    }
    if json {
        output::print_json(&recalled);
        return Ok(());
    }
    if recalled.is_empty() {
        output::note("Nothing was judged.");
    }
    for Recalled { call, tool, action, recorded, today } in recalled {
        let (verdict, reason) = (recorded.verdict, &recorded.reason);
        output::print(&inert_line(&format!(
            "call {call}, {tool}: {action} was decided {verdict}: {reason}"
        )));
        let today = today.map_or("this tool is no longer on offer".to_owned(), |it| it.to_string());
        output::print(&format!(
            "  With today's policy:\n    {}",
            inert(today.trim_end()).replace('\n', "\n    ")
        ));
    }
    Ok(())
}

fn least_grants(policy: &Policy, run: &Run, json: bool) {
    let (mut used, mut listed, mut unlisted) = (Vec::new(), Vec::new(), Vec::new());
    for (run, call, beginning) in run
        .tree_calls()
        .into_iter()
        .filter_map(|(run, call)| Some((run, call, call.beginning.as_ref()?)))
    {
        let declined = |action: &Action| {
            let mut answers =
                run.approvals_of(call.id).filter(|it| it.answer.is_some() && !it.granted());
            answers.any(|it| it.ask.attempt().is_some_and(|attempt| attempt.action == *action))
        };
        if call.accesses.iter().any(Access::is_summary) {
            unlisted.push(beginning.plugin.as_str());
        }
        for Access { deed, decision } in &call.accesses {
            if let Deed::List(folder) = deed {
                listed.push((beginning.plugin.as_str(), folder));
            }
            let Deed::Action(action) = deed else { continue };
            // What a person turned down is no need of the run's.
            let refused = decision.verdict == Verdict::Ask && declined(action);
            let no = || Decision::refused_by_sandbox(format!("a person declined: {deed}"));
            used.push((
                beginning.plugin.as_str(),
                action,
                if refused { no() } else { decision.clone() },
            ));
        }
    }
    let mut suggestion =
        suggest(used.iter().map(|(plugin, action, decision)| (*plugin, *action, decision)));
    listed.into_iter().for_each(|(plugin, folder)| suggestion.add_listing(policy, plugin, folder));
    unlisted.into_iter().for_each(|plugin| suggestion.keep_reads(policy, plugin));
    for (run, call) in run.tree_calls() {
        let Some(Beginning { plugin, .. }) = &call.beginning else { continue };
        let made = run.nested_calls(call).filter(|nested| nested.beginning.is_some());
        made.for_each(|nested| suggestion.add_call(plugin, &nested.name));
        for Access { deed, decision } in &call.accesses {
            if let Deed::Exec(exec) = deed {
                suggestion.add_exec(policy, plugin, exec, decision);
            }
        }
    }
    if json {
        output::print_json(&suggestion)
    } else {
        output::print(&inert(&suggestion.to_string()))
    }
}
