//! A tool's schema, and what it is sent.

use super::{MIB, both_sides, list, nested, padded};
use crate::support::{Stub, Workspace};

fn with_schema(schema: &str) -> Workspace {
    let stub = Stub::answering("fine").tool("take", "Takes anything.").schema(schema);
    Workspace::new().config("").file("plugins/stub.wasm", stub.wasm())
}

#[test]
fn stdin() {
    let workspace = Workspace::new();
    both_sides(16 * MIB, "larger than 16 MiB", |bytes| {
        workspace.fed(&["call", "calculate", "-"], padded(r#"{"expression": "1"}"#, bytes))
    });
    workspace.fed(&["run", "-"], padded("Go", 16 * MIB + 1)).exits(2).stderr_has("16 MiB");
}

#[test]
fn arguments() {
    let workspace = with_schema(r#"{"type": "object", "additionalProperties": true}"#);
    let call = |depth: usize| {
        workspace.run(["call", "take", &format!(r#"{{"a": {}}}"#, nested(depth - 1))])
    };
    both_sides(48, "at most 48 levels", call);
    call(50_000).exits(2);

    let text = |bytes| format!(r#"{{"text": "{}"}}"#, "a".repeat(bytes));
    let workspace = Workspace::new().config("").guest("probe");
    workspace.fed(&["call", "echo", "-"], text(8 * MIB - 16)).succeeds();
    workspace
        .fed(&["call", "echo", "-"], text(8 * MIB))
        .exits(1)
        .stderr_has("at most 8388608 bytes");
}

#[test]
fn a_schema() {
    both_sides(64, "over 64 patterns", |count| {
        let fields =
            list(count, |n| format!(r#""f{n}": {{ "type": "string", "pattern": "a{n}" }}"#));
        with_schema(&format!(r#"{{ "type": "object", "properties": {{ {fields} }} }}"#))
            .run(["tools"])
    });
    both_sides(48, "48 levels", |depth| {
        with_schema(&format!(r#"{{ "type": "object", "examples": {} }}"#, nested(depth - 1)))
            .run(["tools"])
    });
}
