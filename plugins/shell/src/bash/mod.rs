//! Sets up the interpreter and runs one script.

mod builtins;
mod disk;
mod files;
mod limits;
mod program;
mod tool;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bashkit::hooks::{HookAction, ToolEvent};
use bashkit::parser::{ParseOptions, Parser};
use bashkit::{Bash, BashBuilder, Error, ExecResult, MemoryLimits, SessionLimits};
use paddock_sdk::exec;

use crate::output::{self, Notes};
use crate::paths::Paths;
use crate::programs::Programs;
use crate::{environment, listing, messages};

/// What the commands and the file system of one call share.
struct Shared {
    paths: Paths,
    programs: Programs,
    /// The command of each granted tool, known once the other commands are.
    tool_commands: OnceLock<Vec<String>>,
    /// True once a command has needed sizes or times in a listing.
    detailed_listings: AtomicBool,
    /// The path that was used last. A few builtins, such as `tee`, stop the script with an I/O
    /// error that names none.
    last_path: Mutex<PathBuf>,
    notes: Mutex<Notes>,
}

impl Shared {
    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn last_path(&self) -> MutexGuard<'_, PathBuf> {
        self.last_path.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tool_commands(&self) -> &[String] {
        self.tool_commands.get().map_or(&[], Vec::as_slice)
    }

    /// Fails a command with a message that the model sees even if stderr is redirected.
    fn fail(&self, message: &str, status: i32) -> ExecResult {
        self.notes().add(message);
        ExecResult::err(format!("{}\n", message.trim_end()), status)
    }
}

/// Runs a script. An error means that it did not run to its end, so its writes must not land.
pub(crate) fn run(script: &str) -> Result<String, String> {
    check_syntax(script)?;
    let shared = Arc::new(Shared {
        paths: Paths::new(exec::root()),
        programs: Programs(exec::programs()),
        tool_commands: OnceLock::new(),
        detailed_listings: AtomicBool::new(false),
        last_path: Mutex::default(),
        notes: Mutex::default(),
    });
    let mut bash = interpreter(&shared);
    // bashkit's `sleep` and `timeout` use tokio's timer.
    let runtime = (tokio::runtime::Builder::new_current_thread().enable_time().build())
        .map_err(|error| format!("the shell did not start: {error}"))?;
    let result = runtime.block_on(async {
        program::replace_shells(&mut bash, &shared).await?;
        bash.exec(script).await
    });

    let notes = shared.notes();
    match result {
        Ok(ExecResult { stdout, stderr, exit_code, .. }) => {
            Ok(output::render(stdout.as_bytes(), stderr.as_bytes(), exit_code, &notes))
        }
        Err(error) => {
            let mut message = match error {
                Error::Io(error) => messages::stopped(
                    &format!("{}: {error}", shared.last_path().display()),
                    "Use a path that exists and is granted.",
                ),
                error => limits::explain(&error),
            };
            notes.append_to(&mut message);
            Err(message)
        }
    }
}

/// Left to itself, bashkit runs the lines before a syntax error.
fn check_syntax(script: &str) -> Result<(), String> {
    let options = ParseOptions { extglob: script.contains("extglob"), ..ParseOptions::default() };
    match Parser::with_fuel(script, limits::LARGE).with_options(options).parse() {
        Ok(_) => Ok(()),
        Err(error @ Error::Parse { .. }) => {
            let report = error.syntax_report("bash", script).unwrap_or_default();
            Err(format!("{}\nNothing was run. Fix the syntax and try again.", report.trim_end()))
        }
        Err(error) => Err(limits::explain(&error)),
    }
}

fn interpreter(shared: &Arc<Shared>) -> Bash {
    let other_commands = || without_tools(shared).build().builtin_names();
    tool::register(without_tools(shared), shared, other_commands).build()
}

fn without_tools(shared: &Arc<Shared>) -> BashBuilder {
    let observer = Arc::clone(shared);
    let mut builder = Bash::builder()
        .fs(Arc::new(files::Files(Arc::clone(shared))))
        .rootfs(false)
        .cwd(shared.paths.root())
        .limits(limits::execution())
        .session_limits(SessionLimits::unlimited())
        .memory_limits(MemoryLimits::unlimited())
        .before_tool(Box::new(move |command: ToolEvent| {
            if listing::needs_details(&command.name, &command.args) {
                observer.detailed_listings.store(true, Ordering::Relaxed);
            }
            tool::note_if_shadowed(&observer, &command.name);
            HookAction::Continue(command)
        }));
    for (name, value) in environment::DEFAULTS {
        builder = builder.env(name, value);
    }
    for (name, value) in std::env::vars() {
        builder = builder.env(name, value);
    }
    // Programs come last, to replace any builtin of the same name.
    program::register(builtins::register(builder, shared), shared)
}
