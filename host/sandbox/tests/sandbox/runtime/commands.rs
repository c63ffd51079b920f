//! Programs as tools.

use paddock_sandbox::runtime::{COMMAND_TOOL, Failure, Plugin};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{assert_says, bare_call, load, output, tree, wat};
use crate::support::{Recorder, guest};

async fn command() -> &'static Plugin {
    static COMMAND: OnceCell<Plugin> = OnceCell::const_new();
    COMMAND.get_or_init(|| async { load(&guest("command")).await.unwrap() }).await
}

fn report(status: u8, stderr: &str, stdout: &str) -> String {
    json!({ "exit_status": status, "stderr": stderr, "stdout": stdout }).to_string()
}

async fn run(arguments: Value) -> Result<String, Failure> {
    output(command().await, bare_call(COMMAND_TOOL, arguments)).await
}

#[tokio::test]
async fn a_program_is_one_tool_with_optional_arguments_and_input() {
    let manifest = command().await.manifest();
    assert!(manifest.is_command() && manifest.skipped.is_empty());
    assert_eq!(Vec::from_iter(manifest.tools.iter().map(|it| &it.name)), [COMMAND_TOOL]);
    let both = run(json!({ "args": ["a b", "汉"], "stdin": "input" })).await;
    assert_eq!(both.unwrap(), report(0, "", "a b 汉\ninput"));
    assert_eq!(run(json!({ "args": null })).await.unwrap(), report(0, "", "\n"));
}

#[tokio::test]
async fn a_status_other_than_zero_is_a_failure_that_shows_the_output() {
    assert_eq!(run(json!({ "args": ["exit", "0"] })).await.unwrap(), report(0, "exiting\n", ""));
    let failure = run(json!({ "args": ["exit", "42"] })).await.unwrap_err();
    assert_eq!(failure, Failure::Tool(report(42, "exiting\n", "")));
}

#[tokio::test]
async fn arguments_that_a_program_cannot_take_are_refused() {
    for arguments in [json!({ "args": "a" }), json!({ "argv": [] }), json!({ "args": ["a\0b"] })] {
        assert!(matches!(run(arguments).await, Err(Failure::Arguments(_))));
    }
}

#[tokio::test]
async fn long_output_is_whole_up_to_the_limit() {
    let stdin = "x".repeat(500_000);
    assert_eq!(run(json!({ "stdin": stdin })).await.unwrap(), report(0, "", &format!("\n{stdin}")));
    let finished =
        command().await.call(bare_call("run", json!({ "stdin": stdin.repeat(4) }))).await;
    assert!(finished.log.len() < 20_000);
    let cut = finished.result.unwrap().output;
    assert!(cut.len() == 1 << 20 && cut.starts_with(r#"{"exit_status":0,"#));
}

#[tokio::test]
async fn a_program_is_under_the_same_grants() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["open.md", "closed.md"] {
        std::fs::write(folder.path().join(name), name).unwrap();
    }
    let cat = async |path| {
        let mut call = bare_call(COMMAND_TOOL, json!({ "args": ["cat", path] }));
        call.guard = Recorder::default().read("open.md").shared();
        call.tree = Some(tree(folder.path()));
        output(command().await, call).await
    };
    assert_eq!(cat("open.md").await.unwrap(), report(0, "", "open.md"));
    assert_says(cat("closed.md").await.unwrap_err(), r#""exit_status":1"#);
}

#[tokio::test]
async fn a_preview_1_module_is_a_program_too() {
    let exit_with = async |status: u8| {
        let source = wat::source(&format!(
            r#"(module
                (import "wasi_snapshot_preview1" "fd_write"
                    (func $write (param i32 i32 i32 i32) (result i32)))
                (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
                (memory (export "memory") 1)
                (data (i32.const 0) "\08\00\00\00\05\00\00\00hello")
                (func (export "_start")
                    (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))
                    (call $exit (i32.const {status}))))"#
        ));
        output(&load(&source).await.unwrap(), bare_call(COMMAND_TOOL, json!({}))).await
    };
    assert_eq!(exit_with(0).await.unwrap(), report(0, "", "hello"));
    assert_eq!(exit_with(3).await, Err(Failure::Tool(report(3, "", "hello"))));
}

#[tokio::test]
async fn a_preview_1_module_need_import_nothing() {
    let source = wat::source(r#"(module (memory (export "memory") 1) (func (export "_start")))"#);
    let plugin = load(&source).await.unwrap();
    assert_eq!(output(&plugin, bare_call("run", json!({}))).await.unwrap(), report(0, "", ""));
}
