//! `paddock doctor`

use std::collections::BTreeSet;
use std::env;
use std::sync::Arc;

use anyhow::Result;
use console::style;
use paddock_agent::model::Model;
use paddock_agent::run::{CallStatus, Run};
use paddock_harness::harness::ModelOverrides;
use paddock_harness::text::{counted, inert};
use paddock_harness::workspace::{CONFIG_FILE, Workspace};
use paddock_harness::{Harness, Task};
use paddock_sandbox::runtime::Isolation;
use serde::Serialize;
use serde_json::json;

use super::options::ModelFlags;
use crate::args::Global;
use crate::exit::Exit;
use crate::{output, terminal_run};

/// The trial runs in a folder of its own with this config, so it can touch nothing of the user's.
const TRIAL_CONFIG: &str = "plugins: { calc: }\nloop: { max_iterations: 1 }\n";
const TRIAL_TASK: &str = include_str!("../../assets/doctor.md");

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    model: ModelFlags,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    /// What was found or, if something is wrong, the cause and the cure.
    detail: String,
}

struct Checks {
    done: Vec<Check>,
    json: bool,
}

impl Checks {
    fn add(&mut self, name: &'static str, result: Result<String, String>) {
        let (ok, detail) = (result.is_ok(), result.unwrap_or_else(|problem| problem));
        if !self.json {
            let mark = if ok { style("ok  ").green() } else { style("FAIL").red().bold() };
            output::print(&format!(
                "{mark} {name:9} {}",
                inert(&detail).replace('\n', "\n               ")
            ));
        }
        self.done.push(Check { name, ok, detail });
    }
}

pub(crate) async fn run(args: Args, global: &Global) -> Result<Exit> {
    let mut checks = Checks { done: Vec::new(), json: global.json };
    let mut failure = Exit::Failed;
    match global.harness().await {
        Ok(harness) => examine(&harness, &args.model.overrides(), &mut checks).await?,
        Err(error) => {
            failure = Exit::of(&error);
            checks.add("workspace", Err(format!("{error:#}")));
        }
    }
    let ok = checks.done.iter().all(|check| check.ok);
    if global.json {
        output::print_json(&json!({ "ok": ok, "checks": checks.done }));
    }
    Ok(if ok { Exit::Done } else { failure })
}

async fn examine(harness: &Harness, overrides: &ModelOverrides, checks: &mut Checks) -> Result<()> {
    checks.add("config", Ok(describe(harness.workspace())));
    checks.add(
        "store",
        harness.store().verify().await.map(|()| "intact".to_owned()).map_err(|it| it.to_string()),
    );
    checks.add("plugins", plugins(harness).await);
    checks.add("isolation", Ok(isolation(harness)));
    for same in harness.catalog().tools.chunk_by(|a, b| Arc::ptr_eq(&a.plugin, &b.plugin)) {
        let (plugin, name) = (&same[0].plugin, &same[0].plugin.name);
        if let Some(checked) = plugin.check_programs().await {
            let found =
                checked.map(|()| format!("the programs of `{name}` are found, and run confined"));
            checks.add("exec", found.map_err(|problem| format!("`{name}`: {problem}")));
        }
        if let Some(checked) = harness.catalog().check_server(plugin).await {
            checks.add(
                "mcp",
                checked.map(|()| format!("`{name}` answers, with the tools that are pinned")),
            );
        }
    }
    let models = harness
        .check_agent(overrides)
        .and_then(|()| harness.models(overrides, &|name| env::var(name).ok()));
    match models {
        Err(error) => checks.add("model", Err(format!("{error:#}"))),
        Ok(models) => {
            for model in models {
                try_model(model, checks).await?;
            }
        }
    }
    Ok(())
}

fn describe(workspace: &Workspace) -> String {
    if workspace.config_path.exists() {
        workspace.config_path.display().to_string()
    } else {
        "none, so the defaults apply; `paddock init` writes one".to_owned()
    }
}

/// Loads every plugin's code, which a start with a warm cache never does.
async fn plugins(harness: &Harness) -> Result<String, String> {
    let catalog = harness.catalog();
    let mut problems = catalog.notices.clone();
    for tool in &catalog.tools {
        problems.extend(tool.signature.verify().err().map(|error| error.to_string()));
    }
    for same in catalog.tools.chunk_by(|a, b| Arc::ptr_eq(&a.plugin, &b.plugin)) {
        let plugin = &same[0].plugin;
        let code = if plugin.server.is_none() { plugin.code().await.err() } else { None };
        let faults = [code, plugin.secrets().err()];
        problems.extend(faults.into_iter().flatten().map(|error| format!("{error:#}")));
    }
    if problems.is_empty() {
        Ok(counted(catalog.tools.len(), "tool"))
    } else {
        Err(problems.join("\n"))
    }
}

/// Says which plugins have only Wasmtime between them and the host.
fn isolation(harness: &Harness) -> String {
    if let Err(problem) = Isolation::Process.check() {
        return format!("none, so every plugin runs inside paddock: {problem}");
    }
    let plugins = harness.catalog().tools.iter().map(|tool| &tool.plugin);
    let inline =
        plugins.filter(|it| !it.is_standard() && it.isolation() == Some(Isolation::Inline));
    let inline = BTreeSet::from_iter(inline.map(|it| format!("`{}`", it.name)));
    let but = match inline.is_empty() {
        true => String::new(),
        false => format!(", but for {}", Vec::from_iter(inline).join(", ")),
    };
    format!("plugins that are not built in run in confined workers{but}")
}

async fn try_model(model: Model, checks: &mut Checks) -> Result<()> {
    if model.is_script() {
        checks.add("model", Ok("a script, so there is no server to try".to_owned()));
        return Ok(());
    }
    let key = model.key_variable().map_or("no key".to_owned(), |name| format!("the key in {name}"));
    let place =
        model.origin().map_or("inside paddock".to_owned(), |at| format!("at {at}, with {key}"));
    checks.add("model", Ok(format!("{} {place}", model.name())));
    if let Err(error) = model.prepare().await {
        checks.add("weights", Err(error.to_string()));
        return Ok(());
    }
    let native = model.native_tools();
    let run = trial(model).await?;
    if run.steps.is_empty() {
        checks.add("server", Err(run.error().unwrap_or("the trial was interrupted").to_owned()));
        return Ok(());
    }
    checks.add("server", run.warnings.first().cloned().map_or(Ok("it answers".to_owned()), Err));
    checks.add("tool call", verdict(&run, native));
    Ok(())
}

/// Has `model` make one real call, through the real loop and sandbox.
async fn trial(model: Model) -> Result<Run> {
    let folder = tempfile::tempdir()?;
    let config = folder.path().join(CONFIG_FILE);
    std::fs::write(&config, TRIAL_CONFIG)?;
    let harness = Global { config: Some(config), json: true }.harness().await?;
    let agent = harness.agent_on(vec![model])?;
    let task = harness.prepare_with(Task::new(TRIAL_TASK.trim()), Some(agent)).await?;
    Ok(terminal_run::start(&harness, task, false).await?.run)
}

fn verdict(run: &Run, native: bool) -> Result<String, String> {
    match run.calls.first() {
        Some(call) if call.status() == CallStatus::Ok => Ok(format!("the model called {} in the sandbox", call.name)),
        Some(call) => Err(format!(
            "the model's call did not work, so try a stronger model: {}",
            paddock_agent::observation(run, call)
        )),
        None if native => Err("the model called no tool; if it or its server has no tool calling, set `model.tool_protocol: text`".to_owned()),
        None => Err("the model called no tool; try a stronger model, or `model.tool_protocol: native` if its server has tool calling".to_owned()),
    }
}
