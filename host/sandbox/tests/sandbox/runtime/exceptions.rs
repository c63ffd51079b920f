//! Guests that throw and catch.

use std::time::Duration;

use futures::future::join_all;
use paddock_sandbox::Ruling;
use paddock_sandbox::runtime::{COMMAND_TOOL, Call, Clock, Failure, Source};
use serde_json::json;

use super::{assert_says, bare_call, load, output, tree, wat};
use crate::support::{Recorder, TIMEOUT};

const BRIEF: Duration = Duration::from_millis(50);
const TAG: &str = "(tag $e (param i32))";
/// Throws 7 and catches it, which leaves the 7.
const THROW_AND_CATCH: &str =
    "(block (result i32) (try_table (catch $e 0) (throw $e (i32.const 7))) unreachable)";

async fn go(source: Source, tune: impl FnOnce(&mut Call)) -> Result<String, Failure> {
    let mut call = bare_call("go", json!({}));
    tune(&mut call);
    output(&load(&source).await.unwrap(), call).await
}

/// Runs `body` `count` times, and gives `count`.
fn repeat(body: &str, count: u32) -> String {
    format!(
        "(loop {body} (local.set $i (i32.add (local.get $i) (i32.const 1)))
            (br_if 0 (i32.lt_u (local.get $i) (i32.const {count}))))
        (local.get $i)"
    )
}

/// A preview 1 program that runs `body`, and ends well if it catches anything.
fn catching(body: &str) -> Source {
    wat::source(&format!(
        r#"(module
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (import "wasi_snapshot_preview1" "path_filestat_get"
                (func $stat (param i32 i32 i32 i32 i32) (result i32)))
            (import "wasi_snapshot_preview1" "poll_oneoff"
                (func $poll (param i32 i32 i32 i32) (result i32)))
            {TAG} (table 0 funcref) (memory (export "memory") 1) (data (i32.const 0) "a.md")
            (func $recurse (call $recurse))
            (func (export "_start") (block (try_table (catch_all 0) {body}) (call $exit (i32.const 9)))))"#
    ))
}

#[tokio::test]
async fn an_exception_is_caught_rethrown_or_ends_the_call() {
    assert_eq!(go(wat::function(TAG, THROW_AND_CATCH), |_| {}).await.unwrap(), "7");

    let rethrow = format!(
        "{TAG} (func $rethrow (throw_ref (block (result exnref)
            (try_table (catch_all_ref 0) (throw $e (i32.const 8))) unreachable)))"
    );
    let catch = "(block (result i32) (try_table (catch $e 0) (call $rethrow)) unreachable)";
    assert_eq!(go(wat::function(&rethrow, catch), |_| {}).await.unwrap(), "8");

    let uncaught = go(wat::function(TAG, "(throw $e (i32.const 7))"), |_| {}).await;
    assert_says(uncaught.unwrap_err(), "threw an exception and did not catch it");
}

#[tokio::test]
async fn a_million_exceptions_fit_in_one_mib() {
    let body = repeat(&format!("(drop {THROW_AND_CATCH})"), 1_000_000);
    let thrown = go(wat::function(TAG, &body), |call| call.limits.memory_mb = 1).await;
    assert_eq!(thrown.unwrap(), "1000000");
}

#[tokio::test]
async fn exceptions_that_are_kept_count_as_memory() {
    // Each exception holds the one before it.
    let link = "(global.set $last (block (result exnref)
        (try_table (catch_all_ref 0) (throw $link (global.get $last))) unreachable))";
    // Three memories do not fit a slot of the pool.
    for memories in ["", "(memory 0) (memory 0) (memory 0)"] {
        let items = format!(
            "{memories} (tag $link (param exnref)) (global $last (mut exnref) (ref.null exn))"
        );
        let keep = |count| {
            go(wat::function(&items, &repeat(link, count)), |call| call.limits.memory_mb = 1)
        };
        assert_eq!(keep(5000).await.unwrap(), "5000");
        assert_eq!(keep(100_000).await, Err(Failure::OutOfMemory { limit_mb: 1 }));
    }
}

#[tokio::test]
async fn only_a_guest_that_throws_pays_for_the_heap() {
    let with_full_memory = |body| {
        go(wat::function(&format!("{TAG} (memory 16)"), body), |call| call.limits.memory_mb = 1)
    };
    assert_eq!(with_full_memory("i32.const 7").await.unwrap(), "7");
    assert_eq!(with_full_memory(THROW_AND_CATCH).await, Err(Failure::OutOfMemory { limit_mb: 1 }));
}

#[tokio::test]
async fn every_slot_of_the_pool_has_room_for_a_heap() {
    // Spinning keeps each instance in its slot until the others have started.
    let items = format!("{TAG} (memory 1) (memory 1)");
    let source = wat::function(&items, &format!("{THROW_AND_CATCH} (loop br 0)"));
    let plugin = load(&source).await.unwrap();
    let clocks = Vec::from_iter((0..40).map(|_| Clock::new(BRIEF)));
    let asking = Vec::from_iter(clocks.iter().map(Clock::pause));
    let mut calls = join_all(clocks.iter().map(|clock| {
        let mut call = bare_call("go", json!({}));
        call.clock = clock.clone();
        output(&plugin, call)
    }));
    assert!(tokio::time::timeout(20 * BRIEF, &mut calls).await.is_err());
    drop(asking);
    assert_eq!(calls.await, vec![Err(Failure::Timeout(BRIEF)); 40]);
}

#[tokio::test]
async fn endless_throwing_ends_at_the_deadline() {
    for body in [
        format!("(loop (drop {THROW_AND_CATCH}) (br 0)) unreachable"),
        "(loop (try_table (catch_all 0) (throw $e (i32.const 7)))) unreachable".to_owned(),
    ] {
        let thrown = go(wat::function(TAG, &body), |call| call.clock = Clock::new(BRIEF)).await;
        assert_eq!(thrown, Err(Failure::Timeout(BRIEF)));
    }
}

#[tokio::test]
async fn a_guest_catches_its_own_exceptions_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.md"), "").unwrap();
    let run = async |body: &str, timeout| {
        let guard = Recorder::default().read("a.md").on_read(|_| Some(Ruling::Halt)).shared();
        let mut call = Call::new(COMMAND_TOOL, json!({}), guard, Clock::new(timeout));
        call.tree = Some(tree(folder.path()));
        output(&load(&catching(body)).await.unwrap(), call).await
    };
    assert_says(run("(throw $e (i32.const 7))", TIMEOUT).await.unwrap(), r#""exit_status":0"#);

    let stat = "(call $stat (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 4) (i32.const 8))";
    for (body, words) in [
        ("unreachable", "panicked or aborted"),
        ("(drop (i32.load (i32.const -8)))", "out of bounds"),
        ("(call $recurse)", "stack overflowed"),
        ("(drop (table.grow (ref.null func) (i32.const 250001)))", "the limit is 250000"),
        ("(call $exit (i32.const 3))", r#""exit_status":3"#),
        (&format!("(drop {stat})"), "stopped before it finished"),
    ] {
        assert_says(run(body, TIMEOUT).await.unwrap_err(), words);
    }

    let sleep = "(i64.store (i32.const 88) (i64.const 86_400_000_000_000))
        (drop (call $poll (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 256)))";
    for body in ["(loop br 0)", sleep] {
        assert_eq!(run(body, BRIEF).await, Err(Failure::Timeout(BRIEF)));
    }
}
