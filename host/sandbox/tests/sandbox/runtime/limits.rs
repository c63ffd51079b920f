//! Each appetite, within its limit and past it.

use paddock_sandbox::runtime::{Failure, Source};
use serde_json::json;

use super::{assert_says, bare_call, load, output, run, run_with, wat};

const OUT_OF_8_MB: Failure = Failure::OutOfMemory { limit_mb: 8 };

/// Calls `go` with 8 MiB, which is 128 pages.
async fn go(source: Source) -> Result<String, Failure> {
    let mut call = bare_call("go", json!({}));
    call.limits.memory_mb = 8;
    output(&load(&source).await.unwrap(), call).await
}

#[tokio::test]
async fn a_memory_hog_is_stopped_and_told_the_setting() {
    let allocate =
        |mb| run_with(json!([{ "op": "allocate", "mb": mb }]), |call| call.limits.memory_mb = 8);
    allocate(4).await.result.unwrap();
    let failure = allocate(9).await.result.unwrap_err();
    assert_eq!(failure, OUT_OF_8_MB);
    assert_says(failure, "`limits.memory_mb`");
}

#[tokio::test]
async fn memories_are_counted_together_when_declared() {
    // Two fit a slot of the pool, and four do not.
    for count in [2, 4] {
        let declare =
            |pages| go(wat::function(&format!("(memory {pages})").repeat(count), "i32.const 7"));
        assert_eq!(declare(128 / count).await.unwrap(), "7");
        assert_eq!(declare(128 / count + 1).await, Err(OUT_OF_8_MB));
    }
}

#[tokio::test]
async fn memories_are_counted_together_as_they_grow() {
    let grow = |pages| {
        let body = format!("(memory.grow $b (i32.const {pages}))");
        go(wat::function("(memory $a 100) (memory $b 0)", &body))
    };
    assert_eq!(grow(28).await.unwrap(), "0");
    assert_eq!(grow(29).await.unwrap(), "-1");
}

#[tokio::test]
async fn one_request_for_more_than_any_memory_holds_names_the_limit_too() {
    let body = "(drop (memory.grow (i32.const 65536))) unreachable";
    assert_eq!(go(wat::function("(memory 1)", body)).await, Err(OUT_OF_8_MB));
}

#[tokio::test]
async fn tables_count_as_memory() {
    let declare = |n| go(wat::function(&"(table 250000 funcref)".repeat(n), "i32.const 7"));
    assert_eq!(declare(4).await.unwrap(), "7");
    assert_eq!(declare(5).await, Err(OUT_OF_8_MB));
}

#[tokio::test]
async fn one_table_cannot_grow_without_end() {
    let grow = |n| {
        let body = format!("(table.grow (ref.null func) (i32.const {n}))");
        go(wat::function("(table 0 funcref)", &body))
    };
    assert_eq!(grow(250_000).await.unwrap(), "0");
    assert_says(grow(250_001).await.unwrap_err(), "the limit is 250000");
}

#[tokio::test]
async fn core_instances_are_limited() {
    let instantiate = |n| {
        let more = "(core instance (instantiate $m))".repeat(n);
        go(wat::source(&format!(
            r#"(component (core module $m (func (export "go"))) {more}
                (func (export "go") (canon lift (core func 0 "go"))))"#
        )))
    };
    assert_eq!(instantiate(256).await.unwrap(), "null");
    assert_says(instantiate(257).await.unwrap_err(), "instance count too high");
}

#[tokio::test]
async fn host_resources_are_limited() {
    run(json!([{ "op": "resources", "n": 500 }])).await.result.unwrap();
    let failure = run(json!([{ "op": "resources", "n": 5000 }])).await.result.unwrap_err();
    assert_says(failure, "too many handles");
}

#[tokio::test]
async fn handles_to_its_own_resources_are_limited() {
    let hold = |n| {
        go(wat::source(&format!(
            r#"(component
                (type $r (resource (rep i32)))
                (core func $new (canon resource.new $r))
                (core module $m (import "" "new" (func $new (param i32) (result i32)))
                    (func (export "go")
                        (loop (br_if 0 (i32.lt_u (call $new (i32.const 0)) (i32.const {n}))))))
                (core instance $i (instantiate $m (with "" (instance (export "new" (func $new))))))
                (func (export "go") (canon lift (core func $i "go"))))"#
        )))
    };
    assert_eq!(hold(50_000).await.unwrap(), "null");
    assert_says(hold(50_001).await.unwrap_err(), "handle");
}

#[tokio::test]
async fn a_small_memory_cannot_expand_into_a_giant_value() {
    // Returns `n` strings that are all the same 32 KiB.
    let alias = |n| {
        go(wat::source(&format!(
            r#"(component
                (core module $m (memory (export "memory") 1)
                    (func (export "go") (result i32) (local $at i32)
                        (loop
                            (i64.store offset=8 (local.get $at) (i64.const 0x8000_0000_8000))
                            (local.set $at (i32.add (local.get $at) (i32.const 8)))
                            (br_if 0 (i32.lt_u (local.get $at) (i32.const 32000))))
                        (i32.store (i32.const 0) (i32.const 8))
                        (i32.store (i32.const 4) (i32.const {n}))
                        i32.const 0))
                (core instance $i (instantiate $m))
                (func (export "go") (result (list string))
                    (canon lift (core func $i "go") (memory (core memory $i "memory")))))"#
        )))
    };
    assert!(alias(2).await.unwrap().ends_with(r#"\u0000"]"#));
    assert_says(alias(4000).await.unwrap_err(), "too much data");
}

#[tokio::test]
async fn random_bytes_are_limited() {
    let draw = async |n: usize| {
        let source = wat::source(&format!(
            r#"(module
                (import "wasi_snapshot_preview1" "random_get"
                    (func $get (param i32 i32) (result i32)))
                (memory (export "memory") 80)
                (func (export "_start") (drop (call $get (i32.const 0) (i32.const {n})))))"#
        ));
        output(&load(&source).await.unwrap(), bare_call("run", json!({}))).await
    };
    draw(4096).await.unwrap();
    assert_says(draw(5 << 20).await.unwrap_err(), "exceeds limit");
}

#[tokio::test]
async fn a_stack_overflow_ends_only_that_call() {
    assert_says(run(json!([{ "op": "recurse" }])).await.result.unwrap_err(), "stack overflowed");
    run(json!([{ "op": "recurse", "depth": 1000 }])).await.result.unwrap();
}

#[tokio::test]
async fn a_panic_is_reported_with_the_last_words() {
    let ops = json!([
        { "op": "print", "text": "first words", "n": 1_000_000, "stderr": true },
        { "op": "panic", "text": "the dog ate it" },
    ]);
    let finished = run(ops).await;
    let Err(Failure::Trap(message)) = finished.result else { panic!("{finished:?}") };
    assert_says(&message, "the dog ate it");
    assert!(message.len() < 4096);
    assert!(finished.log.starts_with("first words"));
}

#[tokio::test]
async fn an_exit_is_not_an_answer() {
    let failure = run(json!([{ "op": "exit", "code": 0 }])).await.result.unwrap_err();
    assert_says(failure, "exited with status 0");
    let failure = run(json!([{ "op": "fail", "text": "no" }])).await.result.unwrap_err();
    assert_eq!(failure, Failure::Tool("no".into()));
}

#[tokio::test]
async fn a_flood_of_printing_is_cut_and_the_call_goes_on() {
    let quiet = json!([
        { "op": "print", "text": "err", "stderr": true },
        { "op": "print", "text": "out" },
    ]);
    assert_eq!(run(quiet).await.log, "out\nerr");
    let flood = json!([{ "op": "print", "n": 5_000_000 }, { "op": "print", "text": "end" }]);
    let finished = run(flood).await;
    finished.result.unwrap();
    assert!(finished.log.len() < 20_000 && finished.log.ends_with("end"));
    assert_says(finished.log, "[4983619 bytes left out]");
}

#[tokio::test]
async fn long_output_is_cut_between_characters_with_the_marker_inside_the_limit() {
    let end_with = async |op: &str, text: &str| {
        let ops = json!([{ "op": op, "text": text }]);
        let result = run_with(ops, |call| call.limits.output_kb = 1).await.result;
        result.map_or_else(|failure| failure.to_string(), |success| success.output)
    };
    let exact = "汉".repeat(341) + "x";
    for op in ["return", "fail"] {
        assert_eq!(end_with(op, &exact).await, exact);
        for padding in ["x", "xx", "xxx"] {
            let cut = end_with(op, &format!("{padding}{exact}")).await;
            assert!((1022..=1024).contains(&cut.len()));
            assert!(cut.ends_with("汉\n[cut at 1 KiB, the plugin's `limits.output_kb`]"));
        }
    }
}
