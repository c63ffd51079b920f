//! A guest that does whatever a test tells it to.
//!
//! `run` and `run_read_only` take `{"ops": [{"op": "read", "path": "a.txt"}, ...]}`, perform the
//! operations in order, and return a JSON array with one `{"ok": value}` or `{"err": kind}` for
//! each. A kind is the name of an `io::ErrorKind` (`NotFound`) or of a `wasi:http` error code
//! (`HttpRequestDenied`). The operations are the variants of `Op` in `files.rs`, `net.rs` and
//! `process.rs`, in snake case. One with nothing to report gives `{"ok": null}`.
//!
//! In any string of an operation, `{prev}` stands for the result of the one before, `{random}` for
//! a random number and `{now}` for the wall clock in nanoseconds.

mod files;
mod net;
mod process;

use std::io;

use paddock_sdk::{plugin, tool};
use serde::Deserialize;
use serde_json::{Value, json};

plugin! { tools: [run, run_read_only, echo] }

/// Performs operations in order.
#[tool]
fn run(ops: Vec<Value>) -> Result<String, String> {
    let mut handles = files::Handles::default();
    let mut previous = Value::Null;
    let mut results = Vec::new();
    for mut op in ops {
        substitute(&mut op, &previous);
        let (key, value) = match perform(&op, &mut handles) {
            Ok(value) => ("ok", value),
            Err(Stop::Failed(kind)) => ("err", kind.into()),
            Err(Stop::End(result)) => return result,
        };
        results.push(json!({ key: value }));
        previous = value;
    }
    Ok(Value::from(results).to_string())
}

/// Performs operations in order, having promised to change nothing.
#[tool(read_only)]
fn run_read_only(ops: Vec<Value>) -> Result<String, String> {
    run(ops)
}

/// Returns the text.
#[tool(read_only)]
fn echo(text: String) -> String {
    text
}

/// Why an operation has no value.
enum Stop {
    /// It failed with this kind of error, and the next one runs.
    Failed(String),
    /// The whole call ends with this result.
    End(Result<String, String>),
}

type Outcome = Result<Value, Stop>;

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        Self::Failed(match error.raw_os_error() {
            // On WASI, `std` gives `ENOTEMPTY` no kind.
            Some(55) => "DirectoryNotEmpty".into(),
            _ => format!("{:?}", error.kind()),
        })
    }
}

/// A malformed operation fails the call, so that a test cannot mistake it for a refusal.
fn perform(op: &Value, handles: &mut files::Handles) -> Outcome {
    let malformed = |why: &dyn std::fmt::Display| Stop::End(Err(format!("bad op {op}: {why}")));
    let mut fields = op.as_object().ok_or_else(|| malformed(&"not an object"))?.clone();
    let name = fields.remove("op").unwrap_or_default();
    // Serde's external tagging takes half the code of its internal tagging.
    let tagged = json!({ name.as_str().unwrap_or_default(): fields });

    let not_files = match files::Op::deserialize(&tagged) {
        Ok(op) => return Ok(op.perform(handles)?),
        Err(error) => error,
    };
    let not_net = match net::Op::deserialize(&tagged) {
        Ok(op) => return op.perform(),
        Err(error) => error,
    };
    match process::Op::deserialize(&tagged) {
        Ok(op) => op.perform(),
        Err(error) => Err(malformed(&format_args!("{not_files}; {not_net}; {error}"))),
    }
}

fn substitute(value: &mut Value, previous: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| substitute(it, previous)),
        Value::Object(fields) => fields.values_mut().for_each(|it| substitute(it, previous)),
        Value::String(text) => {
            fill(text, "{random}", || process::random().to_string());
            fill(text, "{now}", || process::now().to_string());
            fill(text, "{prev}", || previous.as_str().map_or(previous.to_string(), Into::into));
        }
        _ => {}
    }
}

/// Lazy, because the host records every reading of the clock.
fn fill(text: &mut String, placeholder: &str, value: impl FnOnce() -> String) {
    if text.contains(placeholder) {
        *text = text.replace(placeholder, &value());
    }
}
