//! What a guest finds around it: environment, chance, time, sockets and the index.

use paddock_sandbox::runtime::{Clock, Failure, Readings};
use paddock_sandbox::{Refusal, Ruling};
use serde_json::{Value, json};

use super::{bare_call, load, output, run_with, wat};
use crate::support::{Event, Recorder, TIMEOUT, outcomes, probe, probe_call, succeed};

#[tokio::test]
async fn the_environment_is_only_what_the_call_gives() {
    let given = vec![("REGION".to_owned(), "eu".to_owned())];
    let finished = run_with(json!([{ "op": "env" }]), |call| call.env = given).await;
    assert_eq!(outcomes(&finished.result.unwrap()), json!([{ "ok": { "REGION": "eu" } }]));
}

#[tokio::test]
async fn each_call_starts_fresh() {
    let body = "(i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))
                (i32.load (i32.const 0))";
    let counter = load(&wat::function("(memory 1)", body)).await.unwrap();
    for _ in 0..3 {
        assert_eq!(output(&counter, bare_call("go", json!({}))).await.unwrap(), "1");
    }
}

#[tokio::test]
async fn an_unlisted_tool_is_not_called() {
    let failure = output(probe().await, bare_call("secret", json!({}))).await;
    assert_eq!(failure, Err(Failure::UnknownTool("secret".into())));
}

#[tokio::test]
async fn the_seed_decides_the_random_numbers() {
    let draw = async |seed| {
        let ops = json!([{ "op": "random" }, { "op": "random" }]);
        outcomes(&run_with(ops, |call| call.seed = [seed; 32]).await.result.unwrap())
    };
    let first = draw(1).await;
    assert_ne!(first[0], first[1]);
    assert_eq!(draw(1).await, first);
    assert_ne!(draw(2).await, first);
}

#[tokio::test]
async fn a_restarted_call_is_told_the_same_times_and_then_later_ones() {
    let look = async |clock: &Clock, times: usize| -> Vec<Value> {
        let once = json!([{ "op": "sleep", "ms": 2 }, { "op": "now" }, { "op": "monotonic" }]);
        let ops = once.as_array().unwrap().iter().cycle().take(3 * times).cloned().collect();
        let finished = run_with(ops, |call| call.clock = clock.clone()).await;
        serde_json::from_str(&finished.result.unwrap().output).unwrap()
    };
    let clock = Clock::new(TIMEOUT);
    let first = look(&clock, 2).await;
    let stored = serde_json::to_string(&clock.readings()).unwrap();
    let readings: Readings = serde_json::from_str(&stored).unwrap();

    let second = look(&Clock::replaying(TIMEOUT, readings), 3).await;
    assert_eq!(second[..6], first);
    let time = |at: usize| second[at]["ok"].as_u64().unwrap();
    assert!(time(1) < time(4) && time(4) < time(7));
    assert!(time(2) < time(5) && time(5) < time(8));
}

#[tokio::test]
async fn sockets_are_refused_and_reported() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    let guard = Recorder::default().http(&format!("GET http://{address}/**")).shared();
    let connect = json!({ "op": "tcp_connect", "address": address });
    let mut ops = vec![json!({ "op": "lookup", "host": "localhost" })];
    ops.extend(vec![connect; 100]);

    let results = outcomes(&succeed(probe_call(guard.clone(), ops.into())).await);
    assert!(results[0]["err"].is_string());
    assert_eq!(results[100], json!({ "err": "PermissionDenied" }));
    assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    let refusals = guard.refusals();
    assert_eq!(refusals.len(), 16);
    assert_eq!([&refusals[0].0, &refusals[1].0], ["look up localhost", "open a TCP socket"]);
    assert!(matches!(refusals[1].1, Refusal::Sandbox(_)));
}

#[tokio::test]
async fn a_halt_ends_the_call_where_a_refusal_does_not() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.md"), "text").unwrap();
    let read = async |ruling| {
        let guard = Recorder::default().read("**").on_read(move |_| Some(ruling)).shared();
        let mut call = probe_call(guard.clone(), json!([{ "op": "read", "path": "a.md" }]));
        call.tree = Some(super::tree(folder.path()));
        let ended = output(probe().await, call).await;
        assert!(guard.events().contains(&Event::Read("a.md".into())));
        ended
    };
    assert_eq!(read(Ruling::Allow).await.unwrap(), r#"[{"ok":"text"}]"#);
    assert!(read(Ruling::Refuse).await.unwrap().starts_with(r#"[{"err":"#));
    assert_eq!(read(Ruling::Halt).await, Err(Failure::Halted));
}

#[tokio::test]
async fn a_search_is_told_that_there_is_no_index() {
    let source = wat::source(
        r#"(component
            (import "paddock:plugin/knowledge@0.1.0" (instance $knowledge
                (type $record (record (field "path" string) (field "heading" string)
                    (field "text" string) (field "modified" string)))
                (export "passage" (type $passage (eq $record)))
                (export "search" (func (param "query" string) (param "limit" u32)
                    (result (result (list $passage) (error string)))))))
            (core module $libc (memory (export "memory") 1)
                (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 64))
            (core instance $libc (instantiate $libc))
            (alias core export $libc "memory" (core memory $memory))
            (core func $search (canon lower (func $knowledge "search") (memory $memory)
                (realloc (core func $libc "realloc"))))
            (core module $m (import "" "search" (func $search (param i32 i32 i32 i32)))
                (func (export "go") (result i32)
                    (call $search (i32.const 0) (i32.const 0) (i32.const 3) (i32.const 16))
                    i32.const 16))
            (core instance $i (instantiate $m
                (with "" (instance (export "search" (func $search))))))
            (func (export "go") (result (result string (error string)))
                (canon lift (core func $i "go") (memory $memory))))"#,
    );
    let failure = output(&load(&source).await.unwrap(), bare_call("go", json!({}))).await;
    assert_eq!(failure, Err(Failure::Tool("this workspace has no index".into())));
}
