//! A preview 1 program owns all the memory that it sees, as Go's allocator assumes.

use paddock_sandbox::runtime::{COMMAND_TOOL, Failure};
use serde_json::{Value, json};

use super::{assert_says, bare_call, load, output, wat};

/// Runs a program with 8 MiB and gives its stdout. `$say` prints a dot, `$scribble` writes over all
/// of its memory but the text, and `$expect` traps unless two numbers are equal.
async fn run(memory: &str, items: &str, body: &str) -> Result<String, Failure> {
    let source = wat::source(&format!(
        r#"(module
            (import "wasi_snapshot_preview1" "fd_write"
                (func $write (param i32 i32 i32 i32) (result i32)))
            (import "wasi_snapshot_preview1" "fd_close" (func $close (param i32) (result i32)))
            (memory (export "memory") {memory})
            (data (i32.const 0) "\08\00\00\00\01\00\00\00.")
            (func $expect (param i32 i32) (if (i32.ne (local.get 0) (local.get 1)) (then unreachable)))
            (func $end (result i32) (i32.shl (memory.size) (i32.const 16)))
            (func $print (param $fd i32) (result i32)
                (call $write (local.get $fd) (i32.const 0) (i32.const 1) (i32.const 12)))
            (func $say (call $expect (call $print (i32.const 1)) (i32.const 0)))
            (func $scribble
                (memory.fill (i32.const 16) (i32.const 255) (i32.sub (call $end) (i32.const 16))))
            (func $expect_bytes_from (param $at i32) (param $byte i32)
                (loop (if (i32.lt_u (local.get $at) (call $end)) (then
                    (call $expect (i32.load8_u (local.get $at)) (local.get $byte))
                    (local.set $at (i32.add (local.get $at) (i32.const 1)))
                    (br 1)))))
            {items}
            (func (export "_start") (local $old i32) {body}))"#
    ));
    let mut call = bare_call(COMMAND_TOOL, json!({}));
    call.limits.memory_mb = 8;
    let report: Value =
        serde_json::from_str(&output(&load(&source).await.unwrap(), call).await?).unwrap();
    Ok(report["stdout"].as_str().unwrap().to_owned())
}

#[tokio::test]
async fn neither_the_program_nor_the_adapter_writes_over_the_other() {
    let body = "(call $expect (memory.size) (i32.const 3))
        (call $say) (call $scribble) (call $say)
        (call $expect_bytes_from (i32.const 16) (i32.const 255))
        (call $expect (memory.size) (i32.const 3))";
    for memory in ["3", "3 3", "3 65536"] {
        assert_eq!(run(memory, "", body).await.unwrap(), "..");
    }
}

#[tokio::test]
async fn memory_grows_by_zeroed_pages_that_follow_the_last() {
    let grow = |(pages, before)| {
        format!(
            "(local.set $old (call $end))
            (call $expect (memory.grow (i32.const {pages})) (i32.const {before}))
            (call $expect (memory.size) (i32.const {}))
            (call $expect_bytes_from (local.get $old) (i32.const 0))
            (call $scribble) (call $say)",
            before + pages
        )
    };
    let body = [(1, 1), (0, 2), (1, 2), (2, 3), (3, 5), (64, 8)].map(grow).concat();
    assert_eq!(run("1", "", &body).await.unwrap(), "......");
}

#[tokio::test]
async fn the_adapter_keeps_its_state_as_memory_grows() {
    let body = "(call $expect (call $close (i32.const 2)) (i32.const 0))
        (drop (memory.grow (i32.const 5))) (call $scribble) (call $say)
        ;; EBADF
        (call $expect (call $print (i32.const 2)) (i32.const 8))";
    assert_eq!(run("1", "", body).await.unwrap(), ".");
}

#[tokio::test]
async fn growth_stops_at_the_programs_maximum_and_at_the_limit() {
    // Of the 128 pages in the limit, the adapter has two and its table a part of one.
    for (memory, room) in [("1 4", 3), ("1", 124)] {
        let body = format!(
            "(call $say)
            (call $expect (memory.grow (i32.const {room})) (i32.const 1))
            (call $expect (memory.grow (i32.const 1)) (i32.const -1))
            (call $scribble) (call $say)"
        );
        assert_eq!(run(memory, "", &body).await.unwrap(), "..");
    }
}

#[tokio::test]
async fn a_start_function_a_second_memory_and_an_allocator_of_its_own_change_nothing() {
    let items = r#"(memory $other 1)
        (func $early (drop (memory.grow (i32.const 1))) (call $scribble)) (start $early)
        (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) unreachable)"#;
    let body = "(call $expect (memory.size) (i32.const 2))
        (call $expect (memory.grow $other (i32.const 2)) (i32.const 1))
        (call $expect (memory.size $other) (i32.const 3))
        (call $say)";
    assert_eq!(run("1", items, body).await.unwrap(), ".");
}

#[tokio::test]
async fn an_argument_that_the_adapter_cannot_hold_names_the_limit() {
    let source = wat::source(
        r#"(module
            (import "wasi_snapshot_preview1" "args_sizes_get"
                (func $sizes (param i32 i32) (result i32)))
            (memory (export "memory") 1)
            (func (export "_start") (drop (call $sizes (i32.const 0) (i32.const 4)))))"#,
    );
    let plugin = load(&source).await.unwrap();
    let pass = |kib: usize| {
        output(&plugin, bare_call(COMMAND_TOOL, json!({ "args": ["x".repeat(kib << 10)] })))
    };
    pass(56).await.unwrap();
    assert_says(pass(64).await.unwrap_err(), "over 56 KiB");
}
