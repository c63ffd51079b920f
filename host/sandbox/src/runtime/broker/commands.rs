//! `paddock:commands`, by which a guest calls other tools and starts native programs.

use std::sync::Arc;

use paddock_policy::{Exec, GuestPath};

use super::State;
use crate::exec::{self as native, Programs, Stop};
use crate::files::Held;
use crate::net::Requests;
use crate::runtime::bindings::commands::paddock::commands::{calls, exec};
use crate::runtime::message::Command;
use crate::runtime::{Failure, MIB};
use crate::{CallableTool, Denial, Limits};

/// The arguments of one call, or the arguments and variables of one program.
const MAX_ARGUMENTS: usize = MIB;
/// All of a call's arguments to others and the results of its tools, which go on record.
const MAX_RECORDED: usize = 64 * MIB;

/// What a call may use of this package, and how much it has.
pub(super) struct Commands {
    pub programs: Option<Programs>,
    pub held: Option<Arc<dyn Fn() -> Held + Send + Sync>>,
    pub env: Vec<(String, String)>,
    pub limits: Limits,
    pub has_secrets: bool,
    pub recorded: usize,
}

impl Commands {
    fn spend(&mut self, arguments: usize) -> Result<(), String> {
        if arguments > MAX_ARGUMENTS {
            return Err("the arguments are larger than 1 MiB; pass the data in a file".to_owned());
        }
        self.recorded += arguments;
        if self.recorded > MAX_RECORDED {
            let problem = "this call has exchanged 64 MiB with others; do the rest in another";
            return Err(problem.to_owned());
        }
        Ok(())
    }
}

impl State {
    pub(super) fn tools(&self) -> Vec<calls::Tool> {
        let tool = |CallableTool { name, description, input_schema }| calls::Tool {
            name,
            description,
            input_schema,
        };
        self.guard.tools().into_iter().map(tool).collect()
    }

    pub(super) async fn call(
        &mut self,
        tool: &str,
        arguments: &str,
    ) -> Result<Result<String, String>, Failure> {
        if let Err(problem) = self.commands.spend(tool.len() + arguments.len()) {
            return Ok(Err(problem));
        }
        let result = match self.guard.call(tool, arguments).await {
            Ok(output) => Ok(output),
            Err(Denial::Error(error)) => Err(error),
            Err(Denial::Halt) => return Err(Failure::Halted),
        };
        let (Ok(text) | Err(text)) = &result;
        self.commands.recorded += text.len();
        self.open.files.forget_folders();
        if let Some(held) = &self.commands.held {
            self.open.files.set_held(held());
        }
        Ok(result)
    }

    pub(super) fn programs(&self) -> Vec<Vec<String>> {
        let grants = self.commands.programs.iter().flat_map(|programs| &programs.grants);
        grants.map(|grant| grant.words().map(str::to_owned).collect()).collect()
    }

    pub(super) fn root(&self) -> Option<String> {
        let root = self.commands.programs.as_ref().and(self.open.files.tree().root());
        root.and_then(|root| root.to_str()).map(str::to_owned)
    }

    pub(super) async fn exec(
        &mut self,
        command: Command,
        requests: &Requests,
    ) -> Result<Result<exec::Output, String>, Failure> {
        match self.run_program(command, requests).await {
            Ok(native::Output { status, stdout, stderr, notes }) => {
                Ok(Ok(exec::Output { status, stdout, stderr, notes }))
            }
            Err(Stop::Refused(problem)) => Ok(Err(problem)),
            Err(Stop::Halted) => Err(Failure::Halted),
            Err(Stop::Conflict(path)) => Err(Failure::Conflict(path)),
            Err(Stop::Failed(problem)) => Err(Failure::Host(problem)),
        }
    }

    async fn run_program(
        &mut self,
        command: Command,
        requests: &Requests,
    ) -> Result<native::Output, Stop> {
        let Command { argv, folder, env, stdin } = command;
        let words = || argv.iter().chain(env.iter().flat_map(|(name, value)| [name, value]));
        self.commands.spend(words().map(|word| word.len() + 1).sum()).map_err(Stop::Refused)?;
        if words().any(|word| word.contains('\0')) || env.iter().any(|(name, _)| name.contains('='))
        {
            let problem = "an argument or a variable holds a NUL character, or a name holds `=`";
            return Err(Stop::Refused(problem.to_owned()));
        }
        let folder = GuestPath::parse(&folder)
            .map_err(|error| Stop::Refused(format!("cannot start in that folder: {error}")))?;
        let exec = Exec::new(argv);
        self.guard.exec(&exec).await.map_err(|denial| match denial {
            Denial::Error(error) => Stop::Refused(error),
            Denial::Halt => Stop::Halted,
        })?;
        let Commands { programs: Some(programs), limits, has_secrets, .. } = &self.commands else {
            return Err(Stop::Refused("this plugin may start no program".to_owned()));
        };
        let command = native::Command {
            argv: exec.argv,
            folder,
            plugin_env: self.commands.env.clone(),
            env,
            stdin,
            limits: *limits,
            requests: programs.has_network.then(|| requests.queue()),
            has_secrets: *has_secrets,
        };
        native::run(programs, command, &mut self.open.files, self.clock.nearly_out()).await
    }
}
