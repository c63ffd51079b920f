//! The released items of `paddock_sandbox::runtime`.

use std::borrow::Cow;
use std::error::Error;
use std::ffi::OsString;
use std::fmt::{Debug, Display};
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use paddock_sandbox::files::{ChangeSet, Tree};
use paddock_sandbox::net::Secret;
use paddock_sandbox::runtime::{
    COMMAND_TOOL, Call, Clock, Compiler, Failure, Finished, Kind, LoadError, Manifest, Options,
    Paused, Plugin, Readings, Sandbox, Skipped, Source, Success, ToolInfo, Want,
    compile_child_main,
};
use paddock_sandbox::{Guard, Limits};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::released::api::checks::{PanicSafe, ThreadSafe, fields, implements, sendable, variants};

fields!(Call: {
    tool: String,
    arguments: Value,
    guard: Arc<dyn Guard>,
    clock: Clock,
    seed: [u8; 32],
    limits: Limits,
    tree: Option<Tree>,
    env: Vec<(String, String)>,
    secrets: Vec<Secret>,
    ..
});
implements!(Call: ThreadSafe);

fn call_new(
    tool: impl Into<String>,
    arguments: Value,
    guard: Arc<dyn Guard>,
    clock: Clock,
) -> Call {
    Call::new(tool, arguments, guard, clock)
}

implements!(Clock: Clone + Debug + ThreadSafe + PanicSafe);
const _: fn(Duration) -> Clock = Clock::new;
const _: fn(Duration, Readings) -> Clock = Clock::replaying;
const _: fn(&Clock) -> Paused = Clock::pause;
const _: fn(&Clock) -> Readings = Clock::readings;

variants!(Compiler: { Child { program: PathBuf, args: Vec<OsString> }, InProcess });
implements!(Compiler: Clone + Debug + ThreadSafe + PanicSafe);

variants!(Failure: {
    Tool(String),
    UnknownTool(String),
    Arguments(String),
    Trap(String),
    Timeout(Duration),
    OutOfMemory { limit_mb: u32 },
    Halted,
    Host(String),
    ..
});
implements!(Failure: Clone + Debug + PartialEq + Eq + Error + ThreadSafe + PanicSafe);

fields!(Finished: { result: Result<Success, Failure>, log: String, .. });
implements!(Finished: Debug + ThreadSafe + PanicSafe);

variants!(Kind: { Tools, Functions, Command, .. });
implements!(
    Kind: Clone + Copy + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

variants!(LoadError: {
    Unreadable(io::Error),
    TooLarge,
    Invalid(String),
    UnknownImports(Vec<String>),
    CompileTimeout(Duration),
    CompilerDied { status: String, memory_mb: u32 },
    Describe(String),
    Manifest(String),
    Cache { folder: PathBuf, problem: io::Error },
    Host(String),
    ..
});
implements!(LoadError: Debug + Error + ThreadSafe);

fields!(Manifest: {
    kind: Kind,
    version: String,
    description: String,
    tools: Vec<ToolInfo>,
    wants: Vec<Want>,
    imports: Vec<String>,
    skipped: Vec<Skipped>,
    ..
});
implements!(
    Manifest: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);
const _: usize = Manifest::MAX_ITEMS;
const _: usize = Manifest::MAX_NAME;
const _: usize = Manifest::MAX_WANT;
const _: usize = Manifest::MAX_DESCRIPTION;
const _: usize = Manifest::MAX_SCHEMA;
const _: usize = Manifest::MAX_SCHEMA_DEPTH;
const _: fn(&Manifest) -> bool = Manifest::is_command;
const _: for<'s> fn(&'s Manifest, &str) -> Option<&'s ToolInfo> = Manifest::tool;

fields!(Options: {
    cache: PathBuf,
    compiler: Compiler,
    compile_timeout: Duration,
    compile_memory_mb: u32,
    describe_timeout: Duration,
    ..
});
implements!(Options: Clone + Debug + ThreadSafe + PanicSafe);

fn options_new(cache: impl Into<PathBuf>, compiler: Compiler) -> Options {
    Options::new(cache, compiler)
}

implements!(Paused: Debug + ThreadSafe + PanicSafe);

implements!(Plugin: Clone + Debug + ThreadSafe);
const _: fn(&Plugin) -> &Manifest = Plugin::manifest;

async fn plugin_call(it: &Plugin, call: Call) -> Finished {
    sendable(Plugin::call(it, call)).await
}

implements!(
    Readings: Clone + Debug + Default + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe
        + PanicSafe
);

implements!(Sandbox: Clone + ThreadSafe);
const _: fn(Options) -> Result<Sandbox, LoadError> = Sandbox::new;
const _: fn(&Sandbox, &str) -> Option<Manifest> = Sandbox::cached_manifest;

async fn sandbox_load(it: &Sandbox, source: &Source) -> Result<Plugin, LoadError> {
    sendable(Sandbox::load(it, source)).await
}

async fn sandbox_load_cached(it: &Sandbox, digest: &str) -> Option<Plugin> {
    sendable(Sandbox::load_cached(it, digest)).await
}

fields!(Skipped: { name: String, reason: String, .. });
implements!(
    Skipped: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

implements!(Source: Clone + Debug + ThreadSafe + PanicSafe);
const _: usize = Source::MAX_BYTES;
const _: fn(&Path) -> Result<Source, LoadError> = Source::read;
const _: fn(&Source) -> &str = Source::digest;
const _: fn(&Source) -> &[u8] = Source::bytes;

fn source_new(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Source, LoadError> {
    Source::new(bytes)
}

fields!(Success: { output: String, changes: ChangeSet });
implements!(Success: Debug + ThreadSafe + PanicSafe);

fields!(ToolInfo: { name: String, description: String, input_schema: Value, read_only: bool, .. });
implements!(
    ToolInfo: Clone + Debug + PartialEq + Eq + Serialize + DeserializeOwned + ThreadSafe + PanicSafe
);

variants!(Want: {
    Read(String),
    Write(String),
    Http(String),
    Secret(String),
    Env(String),
    State,
    Knowledge,
    ..
});
implements!(
    Want: Clone + Debug + PartialEq + Eq + PartialOrd + Ord + Serialize + DeserializeOwned + Display
        + ThreadSafe + PanicSafe
);

const _: &str = COMMAND_TOOL;
const _: fn() -> ExitCode = compile_child_main;
