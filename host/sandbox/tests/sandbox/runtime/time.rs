//! Deadlines, pauses, and calls side by side.

use std::time::Duration;

use futures::future::{join_all, poll_immediate};
use paddock_sandbox::runtime::{Clock, Compiler, Failure, Options};
use serde_json::json;

use super::{assert_says, bare_call, load, load_with, output, run, run_with, wat};
use crate::support::{TIMEOUT, guest, probe, shared_cache};

const BRIEF: Duration = Duration::from_millis(50);
/// How many calls may run at once.
const MAX_RUNNING: usize = 32;
const SPIN_AT_START: &str = "(func $spin (loop br 0)) (start $spin)";

#[tokio::test]
async fn a_spin_or_a_sleep_ends_at_the_deadline() {
    for op in [json!({ "op": "spin" }), json!({ "op": "sleep", "ms": 86_400_000 })] {
        let finished = run_with(json!([op]), |call| call.clock = Clock::new(BRIEF)).await;
        let failure = finished.result.unwrap_err();
        assert_eq!(failure, Failure::Timeout(BRIEF));
        assert_says(failure, "`timeout_seconds`");
    }
    run(json!([{ "op": "sleep", "ms": 60 }])).await.result.unwrap();
}

#[tokio::test]
async fn a_row_of_host_calls_with_no_loop_ends_at_the_deadline() {
    let arguments = "(local.get $out) (i32.const 0) (i32.const 50_000_000) (i32.const 0)";
    for print in [
        format!("(call $write {arguments})"),
        format!("(call_indirect (param i32 i32 i32 i32) {arguments} (i32.const 0))"),
    ] {
        let once = load(&wat::printer(&print)).await.unwrap();
        assert_eq!(output(&once, bare_call("go", json!({}))).await.unwrap(), "null");

        let row = load(&wat::printer(&print.repeat(500))).await.unwrap();
        let mut call = bare_call("go", json!({}));
        call.clock = Clock::new(BRIEF);
        assert_eq!(output(&row, call).await, Err(Failure::Timeout(BRIEF)));
    }
}

#[tokio::test]
async fn a_row_of_bulk_instructions_with_no_loop_ends_at_the_deadline() {
    let fill = "(memory.fill (i32.const 0) (i32.const 1) (i32.const 100_000_000))";
    let row = |count| wat::function("(memory 1600)", &(fill.repeat(count) + "i32.const 7"));
    let once = load(&row(1)).await.unwrap();
    assert_eq!(output(&once, bare_call("go", json!({}))).await.unwrap(), "7");

    let many = load(&row(500)).await.unwrap();
    let mut call = bare_call("go", json!({}));
    call.clock = Clock::new(BRIEF);
    assert_eq!(output(&many, call).await, Err(Failure::Timeout(BRIEF)));
}

#[tokio::test]
async fn the_deadline_covers_instantiation() {
    let calm = load(&wat::function("(func $calm) (start $calm)", "i32.const 7")).await.unwrap();
    assert_eq!(output(&calm, bare_call("go", json!({}))).await.unwrap(), "7");

    let spinning = load(&wat::function(SPIN_AT_START, "i32.const 7")).await.unwrap();
    let mut call = bare_call("go", json!({}));
    call.clock = Clock::new(BRIEF);
    assert_eq!(output(&spinning, call).await, Err(Failure::Timeout(BRIEF)));
}

#[tokio::test]
async fn a_plugin_that_spins_while_describing_itself_does_not_load() {
    load(&wat::Sdk::default().build()).await.unwrap();
    for (items, describe) in [(SPIN_AT_START, ""), ("", "(loop br 0)")] {
        let source = wat::Sdk { items, describe, ..wat::Sdk::default() }.build();
        let error = load_with(&source, |it| it.describe_timeout = BRIEF).await.unwrap_err();
        assert_eq!(error.to_string(), "its `describe` failed: it did not return within 50ms");
    }
}

#[tokio::test]
async fn the_deadline_stands_still_until_the_last_pause_ends() {
    let clock = Clock::new(BRIEF);
    let (outer, inner) = (clock.pause(), clock.pause());
    probe().await;
    let mut call = Box::pin(run_with(json!([{ "op": "spin" }]), |call| call.clock = clock));
    drop(inner);
    assert!(tokio::time::timeout(4 * BRIEF, &mut call).await.is_err());
    drop(outer);
    assert_eq!(call.await.result.unwrap_err(), Failure::Timeout(BRIEF));
}

#[tokio::test]
async fn a_spinning_call_does_not_hold_up_another_on_the_same_thread() {
    probe().await;
    tokio::select! {
        biased;
        spun = run(json!([{ "op": "spin" }])) => panic!("{spun:?}"),
        other = run(json!([{ "op": "return", "text": "done" }])) => {
            assert_eq!(other.result.unwrap().output, "done");
        }
    }
}

#[tokio::test]
async fn calls_that_wait_for_a_person_or_are_dropped_do_not_starve_the_rest() {
    probe().await;
    let sandbox = crate::support::open(Options::new(shared_cache(), Compiler::InProcess)).unwrap();
    let plugin = sandbox.load(&guest("probe")).await.unwrap();
    let echo = || output(&plugin, bare_call("echo", json!({ "text": "served" })));
    let clock = Clock::new(TIMEOUT);
    let sleeper = |_| {
        let mut call = bare_call("run", json!({ "ops": [{ "op": "sleep", "ms": 86_400_000 }] }));
        call.clock = clock.clone();
        plugin.call(call)
    };

    let mut sleepers = join_all((0..100).map(sleeper));
    assert!(poll_immediate(&mut sleepers).await.is_none());
    drop(sleepers);
    assert_eq!(echo().await.unwrap(), "served");

    let _asking = clock.pause();
    tokio::select! {
        biased;
        _ = join_all((0..100).map(sleeper)) => panic!("the sleepers woke"),
        served = echo() => assert_eq!(served.unwrap(), "served"),
    }
}

#[tokio::test]
async fn a_paused_call_counts_against_the_cap_except_while_it_waits_for_a_person() {
    probe().await;
    let sandbox = crate::support::open(Options::new(shared_cache(), Compiler::InProcess)).unwrap();
    let plugin = sandbox.load(&guest("probe")).await.unwrap();
    let clock = Clock::new(TIMEOUT);
    let mut sleepers = join_all((0..MAX_RUNNING).map(|_| {
        let mut call = bare_call("run", json!({ "ops": [{ "op": "sleep", "ms": 86_400_000 }] }));
        call.clock = clock.clone();
        plugin.call(call)
    }));
    let mut another_is_served_within = async |limit| {
        // One poll does not reach all of them.
        assert!(tokio::time::timeout(BRIEF, &mut sleepers).await.is_err(), "the sleepers woke");
        let echo = output(&plugin, bare_call("echo", json!({ "text": "served" })));
        tokio::select! {
            biased;
            _ = &mut sleepers => panic!("the sleepers woke"),
            served = tokio::time::timeout(limit, echo) => served.is_ok(),
        }
    };

    let indexing = clock.pause_for_host();
    assert!(!another_is_served_within(10 * BRIEF).await);
    drop(indexing);
    let asking = clock.pause();
    assert!(another_is_served_within(TIMEOUT).await);
    drop(asking);
    assert!(!another_is_served_within(10 * BRIEF).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn more_calls_than_turns_all_finish() {
    let nap = |n: u32| {
        run(json!([{ "op": "sleep", "ms": 5 }, { "op": "return", "text": n.to_string() }]))
    };
    for (n, finished) in join_all((0..100).map(nap).map(tokio::spawn)).await.into_iter().enumerate()
    {
        assert_eq!(finished.unwrap().result.unwrap().output, n.to_string());
    }
}
