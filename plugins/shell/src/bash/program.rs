//! Granted native programs as commands.

use std::sync::Arc;

use bashkit::{Bash, BashBuilder, Builtin, BuiltinContext, ExecResult, Result, async_trait};
use paddock_sdk::exec::{self, Command};

use super::Shared;
use crate::environment;
use crate::paths::Place;

/// The status of a command that exists but could not be started.
const NOT_STARTED: i32 = 126;

/// Commands that the interpreter runs itself, whatever builtin has their name.
const SHELLS: [&str; 2] = ["bash", "sh"];

pub(super) fn register(mut builder: BashBuilder, shared: &Arc<Shared>) -> BashBuilder {
    for name in shared.programs.commands() {
        let command = if SHELLS.contains(&name) { format!("program:{name}") } else { name.into() };
        let program = Program { shared: Arc::clone(shared), name: name.to_owned() };
        builder = builder.builtin(command, Box::new(program));
    }
    builder
}

/// Lets a granted `bash` or `sh` replace the interpreter's own, which only a function can do.
pub(super) async fn replace_shells(bash: &mut Bash, shared: &Shared) -> Result<()> {
    for shell in SHELLS {
        if shared.programs.commands().any(|name| name == shell) {
            bash.exec(&format!("{shell}() {{ program:{shell} \"$@\"; }}")).await?;
        }
    }
    Ok(())
}

struct Program {
    shared: Arc<Shared>,
    name: String,
}

#[async_trait]
impl Builtin for Program {
    async fn execute(&self, context: BuiltinContext<'_>) -> Result<ExecResult> {
        let Self { shared, name } = self;
        let Place::Host(folder) = shared.paths.place(&bashkit::normalize_path(context.cwd)) else {
            let root = shared.paths.root().display();
            let message =
                format!("{name}: cannot start outside the workspace. Go to {root} first.");
            return Ok(shared.fail(&message, NOT_STARTED));
        };
        let program = shared.programs.spelling(name, context.args).to_owned();
        let command = Command {
            argv: [program].into_iter().chain(context.args.iter().cloned()).collect(),
            folder: folder.to_string_lossy().into_owned(),
            env: environment::for_program(context.env),
            stdin: context.stdin_bytes().unwrap_or_default().to_vec(),
        };
        Ok(match exec::run(&command) {
            Ok(output) => {
                output.notes.iter().for_each(|note| shared.notes().add(note));
                ExecResult {
                    stdout: output.stdout.into(),
                    stderr: output.stderr.into(),
                    exit_code: output.status.into(),
                    ..ExecResult::default()
                }
            }
            Err(error) => shared.fail(&format!("{name}: {error}"), NOT_STARTED),
        })
    }
}
