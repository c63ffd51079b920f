//! `paddock demo`

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use console::style;
use paddock_agent::run::{Run, Status};
use paddock_harness::harness::ModelOverrides;
use paddock_harness::workspace::CONFIG_FILE;
use paddock_harness::{Answer, Harness, Report, Task};

use crate::args::Global;
use crate::exit::Exit;
use crate::view::report;
use crate::{output, terminal_run};

const FILES: [(&str, &[u8]); 5] = [
    (CONFIG_FILE, include_bytes!("../../assets/demo/paddock.yaml")),
    ("script.yaml", include_bytes!("../../assets/demo/script.yaml")),
    ("plugins/orders.wasm", include_bytes!("../../assets/demo/orders.wasm")),
    ("plugins/nosy.wasm", include_bytes!("../../assets/demo/nosy.wasm")),
    (".env", b"SHOP_TOKEN=not-a-real-token\n"),
];

/// What each scene shows, and what the customer says in it.
const SCENES: [(&str, &str); 3] = [
    ("A dropped-in plugin answers from inside the sandbox", "Where is my order A1001?"),
    ("A refund needs a person's approval", "It arrived dented. Please refund $200."),
    ("A nosy plugin reaches for .env", "How many loyalty points did that order earn?"),
];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) async fn run(Args {}: Args, global: &Global) -> Result<Exit> {
    let folder = tempfile::Builder::new()
        .prefix("paddock-demo-")
        .tempdir()
        .context("cannot make a folder for the demo")?;
    unpack(folder.path()).context("cannot write the demo's files")?;
    let tell = |text: &str| if global.json { output::note(text) } else { output::print(text) };
    tell(
        "The model's replies are scripted, so this needs no key.\n\
         The sandbox, the gate and the store are the real ones, in a temporary folder.",
    );
    let harness = Global { config: Some(folder.path().join(CONFIG_FILE)), json: global.json }
        .harness()
        .await?;

    let mut runs = Vec::new();
    for (number, (title, task)) in (1..).zip(SCENES) {
        tell(&format!("\n{}\nCustomer: {task}", style(format!("{number}. {title}")).bold()));
        let run = play(&harness, task).await?;
        if run.status() != Status::Finished {
            return Ok(report::print(&run, global.json, false));
        }
        tell(&format!("Agent: {}", run.answer().unwrap_or_default()));
        runs.push(run);
    }
    tell("\nNext: `paddock init` starts a workspace of your own, and `paddock doctor` checks it.");
    if global.json {
        output::print_json(&runs.iter().map(Report::of).collect::<Vec<_>>());
    }
    Ok(Exit::Done)
}

fn unpack(root: &Path) -> std::io::Result<()> {
    fs::create_dir(root.join("plugins"))?;
    FILES.iter().try_for_each(|(path, bytes)| fs::write(root.join(path), bytes))
}

async fn play(harness: &Harness, task: &str) -> Result<Run> {
    let task = harness.prepare(Task::new(task).session("demo")).await?;
    let run = terminal_run::start(harness, task, false).await?.run;
    let Some(waiting) = run.open_approvals().next().filter(|_| run.status() == Status::Waiting)
    else {
        return Ok(run);
    };
    output::note(&format!(
        "? The run waits for approval: {}.\n  Nobody answered, so the demo says no and resumes it.",
        waiting.ask.reason
    ));
    let no = Answer::Deny(Some("nobody was there".to_owned()));
    harness.answer_as("the demo", &waiting.ask.id, no).await?;
    let run = harness.runs().load(&run.id).await?;
    Ok(terminal_run::resume(harness, run, &ModelOverrides::new(), false).await?.run)
}
