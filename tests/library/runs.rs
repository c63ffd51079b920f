//! Starting, answering, resuming, cancelling and undoing, with a real plugin.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use paddock_harness::{
    Answer, ApprovalView, Approver, CallStatus, Cancellation, Error, Event, Harness, Level,
    Reporter, RunStatus, Task, Unanswerable,
};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;

use super::{builder, scripted, statuses};
use crate::support::Workspace;

fn writer() -> Workspace {
    let script = "[{ tool: write_file, args: { path: notes/a.md, content: new } }, Done.]";
    scripted("plugins: { files: { write: ['notes/**'] } }", script).file("notes/a.md", "old")
}

#[tokio::test]
async fn a_write_waits_lands_when_approved_and_can_be_undone() {
    let workspace = writer();
    let harness = builder(&workspace).open().await.unwrap();
    let report = harness.run(Task::new("Write")).await.unwrap();
    assert_eq!((report.status, &*workspace.read("notes/a.md")), (RunStatus::Waiting, "old"));

    let id = &report.approvals[0].id;
    let waiting = harness.approvals().await.unwrap();
    assert_eq!(&waiting[0].id, id);
    assert!(waiting[0].diff().unwrap().contains("+new"));
    harness.answer(id, Answer::Approve).await.unwrap();
    let again = harness.answer(id, Answer::Deny(None)).await;
    assert!(matches!(
        again,
        Err(Error::Unanswerable(Unanswerable::Decided { approved: true, .. }))
    ));

    let report = harness.resume(&report.run_id).await.unwrap();
    assert_eq!(
        (report.final_answer.as_deref(), &*workspace.read("notes/a.md")),
        (Some("Done."), "new")
    );
    assert_eq!(harness.undo(&report.run_id).await.unwrap().restored.len(), 1);
    assert_eq!(workspace.read("notes/a.md"), "old");
}

#[tokio::test]
async fn the_command_line_can_answer_what_an_embedder_started() {
    let workspace = writer();
    let harness = builder(&workspace).open().await.unwrap();
    let report = harness.run(Task::new("Write")).await.unwrap();
    workspace.run(["approvals", "deny", &report.approvals[0].id]).succeeds();
    let report = harness.resume(&report.run_id).await.unwrap();
    assert_eq!(
        (statuses(&report), &*workspace.read("notes/a.md")),
        (vec![CallStatus::Denied], "old")
    );
}

struct Always(Answer);

#[async_trait]
impl Approver for Always {
    async fn answer(&self, ask: &ApprovalView) -> Option<Answer> {
        assert_eq!(ask.action, "write");
        Some(self.0.clone())
    }

    fn name(&self) -> String {
        "the test".to_owned()
    }
}

#[tokio::test]
async fn an_approver_decides_at_once_and_a_subscriber_sees_who_did() {
    for (answer, content) in [(Answer::Approve, "new"), (Answer::Deny(None), "old")] {
        let workspace = writer();
        let harness = builder(&workspace).approver(Always(answer)).open().await.unwrap();
        let mut subscription = harness.subscribe();
        let report = harness.run(Task::new("Write")).await.unwrap();
        assert_eq!((report.status, &*workspace.read("notes/a.md")), (RunStatus::Finished, content));

        let events: Vec<_> = std::iter::from_fn(|| subscription.try_recv().ok()).collect();
        assert!(events.iter().all(|it| it.run_id == report.run_id));
        assert!(matches!(events[0].event, Event::Started(_)));
        assert!(matches!(events.last().unwrap().event, Event::Stopped(_)));
        assert!(
            events.iter().any(
                |it| matches!(&it.event, Event::Answered(_, answer) if answer.by == "the test")
            )
        );
    }
}

struct Undecided(Arc<Notify>);

#[async_trait]
impl Approver for Undecided {
    async fn answer(&self, _: &ApprovalView) -> Option<Answer> {
        self.0.notify_one();
        std::future::pending().await
    }
}

#[tokio::test]
async fn cancelling_stops_a_run_under_way_and_withdraws_its_ask() {
    let (workspace, asked) = (writer(), Arc::new(Notify::new()));
    let harness = builder(&workspace).approver(Undecided(asked.clone())).open().await.unwrap();
    let run = harness.start(Task::new("Write")).await.unwrap();
    asked.notified().await;
    let report = harness.report(run.id()).await.unwrap();
    assert_eq!(report.status, RunStatus::Running);

    assert_eq!(harness.cancel(run.id()).await.unwrap(), Cancellation::Done);
    assert_eq!(run.wait().await.unwrap().status, RunStatus::Cancelled);
    assert!(harness.approvals().await.unwrap().is_empty());
    let late = harness.answer(&report.approvals[0].id, Answer::ApproveAlways).await;
    assert!(matches!(late, Err(Error::Unanswerable(Unanswerable::Cancelled(_)))), "{late:?}");
    assert_eq!(workspace.read("notes/a.md"), "old");
}

#[tokio::test]
async fn a_waiting_run_that_was_cancelled_asks_again_when_it_is_resumed() {
    let workspace = writer();
    let harness = builder(&workspace).open().await.unwrap();
    let id = harness.run(Task::new("Write")).await.unwrap().run_id;
    assert_eq!(harness.cancel(&id).await.unwrap(), Cancellation::Done);
    assert!(harness.approvals().await.unwrap().is_empty());

    let report = harness.resume(&id).await.unwrap();
    harness.answer(&report.approvals[0].id, Answer::Approve).await.unwrap();
    assert_eq!(harness.resume(&id).await.unwrap().status, RunStatus::Finished);
    assert_eq!(harness.cancel(&id).await.unwrap(), Cancellation::TooLate);
}

#[tokio::test]
async fn errors_say_whose_mistake_it_is() {
    let workspace = writer();
    let harness = builder(&workspace).open().await.unwrap();
    let call = Task::call("read_file", json!({})).plan();
    for task in
        [Task::new(" "), Task::new("Go").workflow("none"), Task::new("Go").skills(["none"]), call]
    {
        assert!(matches!(harness.run(task).await, Err(Error::Invalid(_))));
    }
    // An id is never taken for the start of another, nor for the latest run.
    let id = harness.run(Task::new("Write")).await.unwrap().run_id;
    for id in ["last", &id[..6]] {
        assert!(matches!(harness.resume(id).await, Err(Error::NotFound(_))));
        assert!(matches!(harness.cancel(id).await, Err(Error::NotFound(_))));
        assert!(matches!(harness.undo(id).await, Err(Error::NotFound(_))));
    }
    assert!(matches!(builder(&scripted("plugin: {}", "[]")).open().await, Err(Error::Config(_))));
    let absent = builder(&workspace).workspace(workspace.path("absent")).open().await;
    assert!(matches!(absent, Err(Error::Config(_))));
}

#[tokio::test]
async fn a_refresh_takes_a_stricter_config_and_refuses_a_missing_one() {
    let workspace = writer();
    let mut harness = builder(&workspace).open().await.unwrap();
    let read = || Task::call("read_file", json!({ "path": "notes/a.md" }));
    assert_eq!(harness.run(read()).await.unwrap().status, RunStatus::Finished);
    assert!(!harness.refresh().await.unwrap());

    workspace.write("paddock.yaml", "plugins: { files: }");
    assert!(harness.refresh().await.unwrap());
    assert_eq!(harness.run(read()).await.unwrap().status, RunStatus::Failed);
    std::fs::remove_file(workspace.path("paddock.yaml")).unwrap();
    assert!(matches!(harness.refresh().await, Err(Error::Config(_))));
}

#[derive(Clone, Default)]
struct Messages(Arc<Mutex<Vec<(Level, String)>>>);

impl Reporter for Messages {
    fn message(&self, level: Level, text: &str) {
        self.0.lock().push((level, text.to_owned()));
    }
}

#[tokio::test]
async fn a_broken_plugin_is_a_warning_for_the_reporter() {
    let (workspace, messages) = (writer().file("plugins/bad.wasm", "junk"), Messages::default());
    builder(&workspace).reporter(messages.clone()).open().await.unwrap();
    let [(Level::Warning, text)] = &messages.0.lock()[..] else { panic!("not one warning") };
    assert!(text.starts_with("plugins/bad.wasm is skipped"), "{text}");
}

struct Aborts(Arc<OnceLock<Harness>>);

#[async_trait]
impl Approver for Aborts {
    async fn answer(&self, ask: &ApprovalView) -> Option<Answer> {
        self.0.get().unwrap().cancel(&ask.run_id).await.unwrap();
        None
    }
}

#[tokio::test]
async fn a_cancel_whose_caller_is_dropped_still_withdraws_the_ask() {
    let (workspace, shared) = (writer(), Arc::new(OnceLock::new()));
    let harness = builder(&workspace).approver(Aborts(shared.clone())).open().await.unwrap();
    shared.set(harness.clone()).unwrap();
    assert_eq!(harness.run(Task::new("Write")).await.unwrap().status, RunStatus::Cancelled);
    let withdrawn = async {
        while !harness.approvals().await.unwrap().is_empty() {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), withdrawn).await.unwrap();
}

#[tokio::test]
async fn a_resumed_turn_is_in_an_in_memory_session_once() {
    let config = "plugins: { calc: }\nmemory: { type: in-memory }\nloop: { max_iterations: 1 }";
    let workspace =
        scripted(config, "[{ tool: calculate, args: { expression: '1' } }, One., Two.]");
    let mut harness = builder(&workspace).open().await.unwrap();
    let first = harness.run(Task::new("First").session("s")).await.unwrap();
    assert_eq!(first.status, RunStatus::Limit);
    workspace.write("paddock.yaml", workspace.read("paddock.yaml").replace(": 1 }", ": 9 }"));
    harness.refresh().await.unwrap();
    assert_eq!(harness.resume(&first.run_id).await.unwrap().status, RunStatus::Finished);

    let mut subscription = harness.subscribe();
    harness.run(Task::new("Second").session("s")).await.unwrap();
    let Event::Started(start) = subscription.recv().await.unwrap().event else {
        panic!("no start")
    };
    assert_eq!(json!(start.history), json!([{ "task": "First", "answer": "One." }]));
}
