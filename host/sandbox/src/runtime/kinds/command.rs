//! Programs: components that export `wasi:cli/run`, adapted preview 1 modules among them.

use serde::Deserialize;
use serde_json::json;
use wasmtime::component::Component;
use wasmtime::{Store, Trap};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi::p2::bindings::CommandIndices;

use super::Instantiation;
use crate::runtime::console::Console;
use crate::runtime::host::Host;
use crate::runtime::job::{Answer, Input};
use crate::runtime::{Call, Failure, KIB, Kind, Manifest, ToolInfo, text};

/// The name of a program's one tool.
pub const COMMAND_TOOL: &str = "run";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    args: Option<Vec<String>>,
    stdin: Option<String>,
}

pub(in crate::runtime) fn is_exported(component: &Component) -> bool {
    component.get_export_index(None, "wasi:cli/run@0.2.0").is_some()
}

pub(in crate::runtime) fn manifest() -> Manifest {
    let tool = ToolInfo {
        name: COMMAND_TOOL.to_owned(),
        description: "Runs this command-line program. Returns its exit status and output.".into(),
        input_schema: json!({
            "type": "object",
            "properties": {
                "args": {
                    "type": ["array", "null"],
                    "items": { "type": "string" },
                    "description": "Arguments, without the program's name. No shell reads them.",
                },
                "stdin": { "type": ["string", "null"], "description": "Its standard input." },
            },
            "additionalProperties": false,
        }),
        read_only: false,
    };
    Manifest { tools: vec![tool], ..Manifest::empty(Kind::Command) }
}

pub(in crate::runtime) fn input(call: &Call) -> Result<Input, Failure> {
    let Arguments { args, stdin } = Arguments::deserialize(&call.arguments).map_err(|error| {
        let error = text::shorten(&error.to_string(), KIB);
        Failure::Arguments(format!(
            "`args` must be a list of strings and `stdin` a string: {error}"
        ))
    })?;
    let args: Vec<_> = [call.tool.clone()].into_iter().chain(args.unwrap_or_default()).collect();
    // A C program would see a shorter argument than the one that policy judged.
    if args.iter().any(|arg| arg.contains('\0')) {
        return Err(Failure::Arguments("`args` cannot hold a NUL character".to_owned()));
    }
    Ok(Input { args, stdin: stdin.unwrap_or_default().into() })
}

pub(super) async fn run(
    guest: Instantiation<'_>,
    indices: &CommandIndices,
    store: &mut Store<Host>,
) -> wasmtime::Result<i32> {
    let main = async {
        let instance = guest.finish(store).await?;
        indices.load(&mut *store, &instance)?.wasi_cli_run().call_run(&mut *store).await
    };
    match main.await {
        Ok(returned) => Ok(i32::from(returned.is_err())),
        // The preview 1 adapter ends this way when a string does not fit its buffer.
        Err(error) if error.downcast_ref() == Some(&Trap::CannotLeaveComponent) => Err(error
            .context(
                "most likely an argument or a variable is over 56 KiB, the most that a preview 1 \
             program can take; pass long text as `stdin` or in a file",
            )),
        Err(error) => Ok(error.downcast::<I32Exit>()?.0),
    }
}

/// The result of a program that has exited with `status`.
pub(in crate::runtime) fn answer(status: i32, console: &Console) -> Answer {
    // stdout comes last, since it is the end that is cut from a long result.
    let report =
        json!({ "exit_status": status, "stderr": console.stderr(), "stdout": console.stdout() });
    if status == 0 { Ok(report.to_string()) } else { Err(report.to_string()) }
}
