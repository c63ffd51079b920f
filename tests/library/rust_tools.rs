//! A tool written in Rust passes the same gate as a plugin's.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use paddock_harness::{
    Answer, CallStatus, Error, Harness, Report, RunStatus, RustTool, Task, eval,
};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Notify;

use super::{builder, scripted, statuses};

const UNASKED: &str = "tools: [{ name: pay, requires_human_approval: false }]\n";

#[derive(Deserialize, schemars::JsonSchema)]
struct Payment {
    amount: u32,
}

/// A tool that adds up what it pays, and then does `after`.
fn pay<F: Future<Output = ()> + Send + 'static>(
    after: impl Fn() -> F + Send + Sync + 'static,
) -> (RustTool, Arc<AtomicU32>) {
    let paid = Arc::new(AtomicU32::new(0));
    let total = paid.clone();
    let tool = RustTool::new("pay", "Pays.", move |Payment { amount }| {
        total.fetch_add(amount, SeqCst);
        let after = after();
        async move {
            after.await;
            Ok("paid".to_owned())
        }
    });
    (tool, paid)
}

async fn call(harness: &Harness, amount: impl serde::Serialize) -> Report {
    harness.run(Task::call("pay", json!({ "amount": amount }))).await.unwrap()
}

#[tokio::test]
async fn it_asks_by_default_and_runs_once_after_a_yes() {
    let (workspace, (tool, paid)) =
        (scripted("", "[{ tool: pay, args: { amount: 5 } }, Done.]"), pay(async || {}));
    let harness = builder(&workspace).tool(tool).open().await.unwrap();
    let report = harness.run(Task::new("Pay")).await.unwrap();
    assert_eq!((report.status, paid.load(SeqCst)), (RunStatus::Waiting, 0));

    harness.answer(&report.approvals[0].id, Answer::Approve).await.unwrap();
    for _ in 0..2 {
        assert_eq!(statuses(&harness.resume(&report.run_id).await.unwrap()), [CallStatus::Ok]);
    }
    assert_eq!(paid.load(SeqCst), 5);
    assert!(!workspace.path("paddock.lock").exists());
}

#[tokio::test]
async fn rules_and_its_schema_come_before_it() {
    let rule = "rules: [{ action: call, tool: pay, when: args.amount > 50, then: deny }]";
    let (workspace, (tool, paid)) = (scripted(&format!("{UNASKED}{rule}"), "[]"), pay(async || {}));
    let harness = builder(&workspace).tool(tool).open().await.unwrap();
    assert_eq!(statuses(&call(&harness, 51).await), [CallStatus::Denied]);
    assert_eq!(statuses(&call(&harness, "much").await), [CallStatus::Error]);
    assert_eq!(statuses(&call(&harness, 50).await), [CallStatus::Ok]);
    assert_eq!(statuses(&call(&harness, "51").await), [CallStatus::Denied]);
    assert_eq!(statuses(&call(&harness, "7").await), [CallStatus::Ok]);
    assert_eq!(paid.load(SeqCst), 57);
}

#[tokio::test]
async fn its_result_marks_the_run_unless_it_says_otherwise() {
    let script = "[{ tool: pay, args: { amount: 1 } }, { tool: calculate, args: { expression: '1' } }, Done.]";
    let promises: [fn(RustTool) -> RustTool; 3] =
        [|tool| tool, RustTool::public, RustTool::trusted];
    for (mark, expected) in [("private", [true, false, true]), ("untrusted", [true, true, false])] {
        let config = format!(
            "plugins: {{ calc: }}\nrules: [{{ action: call, tool: calculate, when: run.{mark}, then: deny }}]"
        );
        for (promise, is_marked) in promises.into_iter().zip(expected) {
            let workspace = scripted(&config, script);
            let tool = promise(pay(async || {}).0.read_only());
            let report = builder(&workspace)
                .tool(tool)
                .open()
                .await
                .unwrap()
                .run(Task::new("Go"))
                .await
                .unwrap();
            let second = if is_marked { CallStatus::Denied } else { CallStatus::Ok };
            assert_eq!(statuses(&report), [CallStatus::Ok, second], "{mark}");
        }
    }
}

#[tokio::test]
async fn a_panic_or_a_timeout_is_an_unknown_effect_that_is_not_repeated_unasked() {
    let config = "tools: [{ name: pay, requires_human_approval: false, timeout_seconds: 0.05 }]";
    for (tool, paid) in [pay(async || panic!("on purpose")), pay(std::future::pending)] {
        let workspace = scripted(config, "[]");
        let harness = builder(&workspace).tool(tool).open().await.unwrap();
        assert_eq!(statuses(&call(&harness, 5).await), [CallStatus::Unknown]);
        assert!(call(&harness, 5).await.approvals[0].reason.contains("nobody knows"));
        assert_eq!(paid.load(SeqCst), 5);
    }
}

#[test]
fn a_call_that_a_crash_cut_off_does_not_run_again() {
    let (workspace, began) = (scripted(UNASKED, "[]"), Arc::new(Notify::new()));
    let signal = began.clone();
    let (tool, paid) = pay(move || {
        signal.notify_one();
        std::future::pending()
    });
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();

    // Dropping the runtime drops the run where it is.
    let id = runtime().block_on(async {
        let harness = builder(&workspace).tool(tool.clone()).open().await.unwrap();
        let run = harness.start(Task::call("pay", json!({ "amount": 5 }))).await.unwrap();
        began.notified().await;
        run.id().to_owned()
    });
    let report = runtime().block_on(async {
        builder(&workspace).tool(tool).open().await.unwrap().resume(&id).await.unwrap()
    });
    assert_eq!((statuses(&report), paid.load(SeqCst)), (vec![CallStatus::Unknown], 5));
}

#[tokio::test]
async fn a_read_only_tool_asks_nobody_and_can_be_cached() {
    let (workspace, (tool, runs)) =
        (scripted("tools: [{ name: pay, cache_seconds: 600 }]", "[]"), pay(async || {}));
    let harness = builder(&workspace).tool(tool.read_only()).open().await.unwrap();
    for _ in 0..2 {
        assert_eq!(call(&harness, 1).await.final_answer.as_deref(), Some("paid"));
    }
    assert_eq!(runs.load(SeqCst), 1);
}

#[tokio::test]
async fn a_name_that_is_taken_and_grants_that_nothing_enforces_are_refused() {
    let named = |name: &str| RustTool::new(name, "Pays.", async |_: Payment| Ok(String::new()));
    for (config, names, cause) in [
        ("plugins: { calc: }", &["calculate"][..], "`calc` has a tool of that name"),
        ("", &["pay", "pay"], "twice"),
        ("plugins: { (rust): { read: ['**'] } }", &["pay"], "take no grants"),
    ] {
        let workspace = scripted(config, "[]");
        let builder =
            names.iter().fold(builder(&workspace), |builder, name| builder.tool(named(name)));
        let Err(Error::Config(message)) = builder.open().await else {
            panic!("{config} was taken")
        };
        assert!(message.contains(cause), "{message}");
    }
}

#[tokio::test]
async fn the_command_line_approves_its_call_and_leaves_resuming_to_the_program_that_has_it() {
    let (workspace, (tool, paid)) = (scripted("", "[]"), pay(async || {}));
    let harness = builder(&workspace).tool(tool).open().await.unwrap();
    let report = call(&harness, 5).await;
    workspace
        .run(["approvals", "approve", &report.approvals[0].id])
        .succeeds()
        .never_says("paddock resume");
    workspace.run(["resume", "last"]).exits(2).stderr_has("the Rust tool `pay`");
    assert_eq!(statuses(&harness.resume(&report.run_id).await.unwrap()), [CallStatus::Ok]);
    assert_eq!(paid.load(SeqCst), 5);
}

#[tokio::test]
async fn an_evaluation_lets_it_have_an_effect_only_if_the_suite_says_so() {
    let (workspace, (tool, paid)) = (scripted(UNASKED, "[]"), pay(async || {}));
    let harness = builder(&workspace).tool(tool).open().await.unwrap();
    for (side_effects, status, total) in [(false, "denied", 0), (true, "ok", 5)] {
        let suite = json!({
            "side_effects": side_effects,
            "cases": [{
                "name": "pay",
                "task": "Pay.",
                "approvals": "approve",
                "replies": [{ "tool": "pay", "args": { "amount": 5 } }, "Done."],
                "expect": { "calls": [{ "tool": "pay", "status": status }] },
            }],
        });
        let (suite, options) = (serde_json::from_value(suite).unwrap(), eval::Options::default());
        let report = eval::run(&harness, &suite, &options).await.unwrap();
        assert_eq!((report.pass_rate(), paid.load(SeqCst)), (1.0, total));
    }
}
