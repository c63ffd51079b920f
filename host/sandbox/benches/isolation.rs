//! What a worker adds to a call, and to each file that the call opens, reads and closes.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, thread};

use paddock_sandbox::NoAccess;
use paddock_sandbox::files::{Layout, Tree};
use paddock_sandbox::runtime::{
    Call, Clock, Compiler, Isolation, Options, Plugin, Sandbox, Source, compile_child_main,
    is_compile_child, is_worker, worker_main,
};
use serde_json::{Value, json};
use wasmtime::Result;

const ROUNDS: usize = 20;
const CALLS_PER_ROUND: usize = 100;
const READS: usize = 100;
/// Long enough for a worker to have gone to sleep.
const PAUSE: Duration = Duration::from_millis(1);

fn main() -> Result<ExitCode> {
    match (is_worker(), is_compile_child()) {
        (true, _) => Ok(worker_main()),
        (_, true) => Ok(compile_child_main()),
        _ => compare(),
    }
}

#[tokio::main(flavor = "current_thread")]
async fn compare() -> Result<ExitCode> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let source = Source::read(&root.join("tests/guests/built/probe.wasm"))?;
    let (home, program) = (tempfile::tempdir()?, env::current_exe()?);
    let compiler = Compiler::Child { program: program.clone(), args: Vec::new() };
    let mut options = Options::new(home.path().join("cache"), compiler);
    options.worker = Some(program);
    let sandbox = Sandbox::new(options)?;
    let plugins = [
        sandbox.load(&source).await?,
        sandbox.with_isolation(Isolation::Process).load(&source).await?,
    ];

    let mut ops = vec![json!({ "op": "write", "path": "/tmp/a", "text": "x".repeat(200) })];
    let write = medians(&plugins, "run", json!({ "ops": ops }), Duration::ZERO).await?;
    ops.extend(vec![json!({ "op": "read", "path": "/tmp/a" }); READS]);
    let reads = medians(&plugins, "run", json!({ "ops": ops }), Duration::ZERO).await?;
    let echo = async |pause| medians(&plugins, "echo", json!({ "text": "hello" }), pause).await;
    let rows = [
        ("a call, back to back", echo(Duration::ZERO).await?, 150.0),
        ("a call, after a pause", echo(PAUSE).await?, 150.0),
        ("reading a small file", [0, 1].map(|at| (reads[at] - write[at]) / READS as f64), 30.0),
    ];
    let mut exit = ExitCode::SUCCESS;
    for (work, [inline, worker], target) in rows {
        let added = worker - inline;
        println!(
            "{work:22} inline {inline:6.1} µs, in a worker {worker:6.1} µs: {added:+.1} (target {target})"
        );
        if added >= target {
            exit = ExitCode::FAILURE;
        }
    }
    Ok(exit)
}

/// In microseconds. The plugins take turns, so that a busy spell on the machine hits both alike.
async fn medians(
    plugins: &[Plugin; 2],
    tool: &str,
    arguments: Value,
    pause: Duration,
) -> Result<[f64; 2]> {
    let mut times = [Vec::new(), Vec::new()];
    let folder = tempfile::tempdir()?;
    let mut layout = Layout::default();
    layout.root = folder.path().to_owned();
    let tree = Tree::open(layout)?;
    for _ in 0..ROUNDS {
        for (plugin, times) in plugins.iter().zip(&mut times) {
            for _ in 0..CALLS_PER_ROUND {
                let clock = Clock::new(Duration::from_secs(30));
                let mut call = Call::new(tool, arguments.clone(), Arc::new(NoAccess), clock);
                call.tree = Some(tree.clone());
                thread::sleep(pause);
                let start = Instant::now();
                let output = plugin.call(call).await.result?.output;
                times.push(start.elapsed());
                assert!(!output.contains("err"), "{output}");
            }
        }
    }
    Ok(times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e6
    }))
}
