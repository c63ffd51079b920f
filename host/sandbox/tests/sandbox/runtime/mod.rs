//! Loading plugins, and calls that behave and misbehave.

mod ahead;
mod cache;
mod commands;
mod compiler;
mod documents;
mod exceptions;
mod functions;
mod languages;
mod limits;
mod loading;
mod preview1;
mod surroundings;
mod time;
mod values;
mod wat;

use std::fmt::Display;
use std::path::Path;

use paddock_sandbox::files::{Layout, Tree};
use paddock_sandbox::runtime::{
    Call, Clock, Compiler, Failure, Finished, LoadError, Options, Plugin, Source,
};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Recorder, TIMEOUT, probe, probe_call};

/// Loads a file with an empty cache, so that all of it is examined anew.
async fn load(source: &Source) -> Result<Plugin, LoadError> {
    load_with(source, |_| {}).await
}

async fn load_with(source: &Source, tune: impl FnOnce(&mut Options)) -> Result<Plugin, LoadError> {
    let folder = TempDir::new().unwrap();
    let mut options = Options::new(folder.path().join("cache"), Compiler::InProcess);
    tune(&mut options);
    crate::support::open(options)?.load(source).await
}

/// A call with no grants.
fn bare_call(tool: &str, arguments: Value) -> Call {
    Call::new(tool, arguments, Recorder::default().shared(), Clock::new(TIMEOUT))
}

async fn output(plugin: &Plugin, call: Call) -> Result<String, Failure> {
    plugin.call(call).await.result.map(|success| success.output)
}

/// Runs the probe with no grants.
async fn run_with(ops: Value, tune: impl FnOnce(&mut Call)) -> Finished {
    let mut call = probe_call(Recorder::default().shared(), ops);
    tune(&mut call);
    probe().await.call(call).await
}

async fn run(ops: Value) -> Finished {
    run_with(ops, |_| {}).await
}

#[track_caller]
fn assert_says(message: impl Display, words: &str) {
    let message = message.to_string();
    assert!(message.contains(words), "{words:?} is not in {message:?}");
}

fn tree(root: &Path) -> Tree {
    let mut layout = Layout::default();
    layout.root = root.to_owned();
    Tree::open(layout).unwrap()
}
