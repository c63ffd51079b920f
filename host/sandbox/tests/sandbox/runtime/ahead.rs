//! An instance that was made while the host was idle is like any other.

use std::time::Duration;

use paddock_sandbox::runtime::{Call, Failure, Plugin};
use serde_json::json;

use super::{bare_call, load, output, tree, wat};
use crate::support::{Recorder, guest, probe_call};

/// Makes the call, and then leaves the runtime idle.
async fn then_idle(plugin: &Plugin, call: Call) -> Result<String, Failure> {
    let result = output(plugin, call).await;
    tokio::time::sleep(Duration::from_millis(5)).await;
    result
}

fn go(memory_mb: u32) -> Call {
    let mut call = bare_call("go", json!({}));
    call.limits.memory_mb = memory_mb;
    call
}

#[tokio::test]
async fn it_holds_nothing_of_the_call_before() {
    let body = "(i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))
                (global.set $calls (i32.add (global.get $calls) (i32.const 10)))
                (i32.add (i32.load (i32.const 0)) (global.get $calls))";
    let items = "(memory 1) (global $calls (mut i32) (i32.const 0))";
    let counter = load(&wat::function(items, body)).await.unwrap();
    for _ in 0..3 {
        assert_eq!(then_idle(&counter, go(8)).await.unwrap(), "11");
    }
}

#[tokio::test]
async fn it_has_the_grants_and_the_environment_of_its_own_call() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.txt"), "secret").unwrap();
    let cache = crate::support::shared_cache();
    let probe = super::load_with(&guest("probe"), |it| it.cache = cache).await.unwrap();
    for granted in [true, false, true] {
        let guard = Recorder::default().read(if granted { "**" } else { "other/**" });
        let ops = json!([{ "op": "read", "path": "a.txt" }, { "op": "env" }]);
        let mut call = probe_call(guard.shared(), ops);
        call.tree = Some(tree(folder.path()));
        call.env.extend(granted.then(|| ("REGION".to_owned(), "eu".to_owned())));
        let seen = then_idle(&probe, call).await.unwrap();
        assert_eq!([seen.contains("secret"), seen.contains("REGION")], [granted; 2], "{seen}");
    }
}

#[tokio::test]
async fn its_memory_counts_against_the_limit_of_its_own_call() {
    // It starts with 100 pages, and asks for 29 more. 8 MiB are 128.
    let plugin =
        load(&wat::function("(memory 100)", "(memory.grow (i32.const 29))")).await.unwrap();
    for (memory_mb, grown) in [(8, "-1"), (8, "-1"), (9, "100"), (9, "100"), (8, "-1")] {
        assert_eq!(then_idle(&plugin, go(memory_mb)).await.unwrap(), grown);
    }
    assert_eq!(then_idle(&plugin, go(6)).await, Err(Failure::OutOfMemory { limit_mb: 6 }));
}

#[tokio::test]
async fn a_start_function_runs_only_within_a_call() {
    let sdk = wat::Sdk {
        items: "(global $seen (mut i32) (i32.const 0))
                (func $start (global.set $seen (call $folders))) (start $start)",
        call: "(if (i32.eqz (global.get $seen)) (then unreachable))",
        ..wat::Sdk::default()
    };
    let plugin =
        load(&sdk.with_tool("go", "Goes.", r#"{"type": "object"}"#).build()).await.unwrap();
    let folder = tempfile::tempdir().unwrap();
    for _ in 0..3 {
        let mut call = go(8);
        call.tree = Some(tree(folder.path()));
        assert_eq!(then_idle(&plugin, call).await.unwrap(), "");
    }
    assert!(matches!(then_idle(&plugin, go(8)).await, Err(Failure::Trap(_))));
}
