//! `paddock:commands`, by which a guest calls other tools and starts native programs.

use std::sync::Arc;

use paddock_policy::{Exec, GuestPath};
use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker};

use super::Host;
use crate::exec::{self as native, Programs, Stop};
use crate::files::{Halted, Held};
use crate::runtime::bindings::commands::paddock::commands::{calls, exec};
use crate::runtime::{Call, Failure, MIB};
use crate::{CallableTool, Denial, Limits};

/// The arguments of one call, or the arguments and variables of one program.
const MAX_ARGUMENTS: usize = MIB;
/// All of a call's arguments to others and the results of its tools, which go on record.
const MAX_RECORDED: usize = 64 * MIB;

/// What a call may use of this package, and how much it has.
pub(super) struct Commands {
    programs: Option<Programs>,
    held: Option<Arc<dyn Fn() -> Held + Send + Sync>>,
    limits: Limits,
    has_secrets: bool,
    recorded: usize,
}

impl Commands {
    pub(super) fn take_from(call: &mut Call) -> Self {
        Self {
            programs: call.programs.take(),
            held: call.held.take(),
            limits: call.limits,
            has_secrets: !call.secrets.is_empty(),
            recorded: 0,
        }
    }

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

pub(super) fn add_to_linker(linker: &mut Linker<Host>) -> Result<()> {
    calls::add_to_linker::<_, HasSelf<Host>>(linker, |host| host)?;
    exec::add_to_linker::<_, HasSelf<Host>>(linker, |host| host)
}

impl calls::Host for Host {
    async fn tools(&mut self) -> Result<Vec<calls::Tool>> {
        let tool = |CallableTool { name, description, input_schema }| calls::Tool {
            name,
            description,
            input_schema,
        };
        Ok(self.guard.tools().into_iter().map(tool).collect())
    }

    async fn call(&mut self, name: String, arguments: String) -> Result<Result<String, String>> {
        if let Err(problem) = self.commands.spend(name.len() + arguments.len()) {
            return Ok(Err(problem));
        }
        let result = match self.guard.call(&name, &arguments).await {
            Ok(output) => Ok(output),
            Err(Denial::Error(error)) => Err(error),
            Err(Denial::Halt) => return Err(Halted.into()),
        };
        let (Ok(text) | Err(text)) = &result;
        self.commands.recorded += text.len();
        self.files.forget_folders();
        if let Some(held) = &self.commands.held {
            self.files.set_held(held());
        }
        Ok(result)
    }
}

impl exec::Host for Host {
    async fn programs(&mut self) -> Result<Vec<Vec<String>>> {
        let grants = self.commands.programs.iter().flat_map(|programs| &programs.grants);
        Ok(grants.map(|grant| grant.words().map(str::to_owned).collect()).collect())
    }

    async fn root(&mut self) -> Result<Option<String>> {
        let root = self.commands.programs.as_ref().and(self.files.tree().root());
        Ok(root.and_then(|root| root.to_str()).map(str::to_owned))
    }

    async fn run(&mut self, command: exec::Command) -> Result<Result<exec::Output, String>> {
        match self.run_program(command).await {
            Ok(native::Output { status, stdout, stderr, notes }) => {
                Ok(Ok(exec::Output { status, stdout, stderr, notes }))
            }
            Err(Stop::Refused(problem)) => Ok(Err(problem)),
            Err(Stop::Halted) => Err(Halted.into()),
            Err(Stop::Conflict(path)) => Err(Failure::Conflict(path).into()),
            Err(Stop::Failed(problem)) => Err(Failure::Host(problem).into()),
        }
    }
}

impl Host {
    async fn run_program(&mut self, command: exec::Command) -> Result<native::Output, Stop> {
        let exec::Command { argv, folder, env, stdin } = command;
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
            plugin_env: self.env.clone(),
            env,
            stdin,
            limits: *limits,
            requests: programs.has_network.then(|| self.net.queue()),
            has_secrets: *has_secrets,
        };
        native::run(programs, command, &mut self.files, self.clock.nearly_out()).await
    }
}
