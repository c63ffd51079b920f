//! Conversations, with either type of memory.

use paddock_harness::harness::ModelOverrides;
use paddock_harness::{Harness, Task};
use serde_json::json;

use super::builder;
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, stepping, with_server};

async fn turn(harness: &Harness, server: &ModelServer, task: &str) -> String {
    harness.run(Task::new(task).session("s")).await.unwrap();
    server.requests().pop().unwrap().body.to_string()
}

#[tokio::test]
async fn a_conversation_is_listed_diffed_compacted_and_rewound() {
    for kind in ["sqlite", "in-memory"] {
        let say = |text: &str| Response::answer(text).usage(90, 10);
        let read = Response::call("read_file", json!({ "path": "notes/a.md" })).usage(90, 10);
        let write = Response::call("write_file", json!({ "path": "notes/b.md", "content": "B\n" }));
        let summary =
            json!({ "done": ["looked"], "to_do": [], "conclusions": [], "uncertain": [] });
        let server = stepping(
            [read, say("One."), write.usage(90, 10), say("Two."), say("Three."), say("Four.")],
            move |_| say(&summary.to_string()),
        );
        let config = format!(
            "memory: {{ type: {kind} }}\nplugins: {{ files: {{ write: [notes] }} }}\n\
             rules: [{{ action: write, then: allow }}]"
        );
        let workspace = with_server(&server, &config).file("notes/a.md", "It is blue.");
        let harness = builder(&workspace).open().await.unwrap();
        let compact = async || harness.compact("s", &ModelOverrides::new()).await.unwrap();
        assert_eq!((harness.latest_session().await.unwrap(), compact().await), (None, 0));

        turn(&harness, &server, "Look.").await;
        assert_has(turn(&harness, &server, "Write.").await, "It is blue.");
        assert_has(
            harness.session_diff("s").await.unwrap(),
            "+++ b/notes/b.md\n@@ -0,0 +1 @@\n+B\n",
        );
        assert_eq!((compact().await, compact().await), (3, 0));
        let compacted = turn(&harness, &server, "Next.").await;
        assert!(
            ["looked", "Two."].iter().all(|it| compacted.contains(it))
                && !compacted.contains("blue")
        );
        let session = harness.session("s").await.unwrap().unwrap();
        assert_eq!((&*session.title, session.turns, session.tokens), ("Look.", 3, 600));
        assert_eq!(harness.latest_session().await.unwrap().as_deref(), Some("s"));

        assert_eq!(harness.rewind("s", 1).await.unwrap().removed.len(), 2);
        let rewound = turn(&harness, &server, "Again.").await;
        assert!(
            rewound.contains("It is blue.")
                && !rewound.contains("Two.")
                && !workspace.has("notes/b.md")
        );
        let other = builder(&workspace).open().await.unwrap();
        assert_eq!(other.sessions().await.unwrap().len(), usize::from(kind == "sqlite"));
    }
}

#[tokio::test]
async fn a_compaction_sends_no_file_that_has_become_hidden() {
    let read = Response::call("read_file", json!({ "path": "notes/a.md" }));
    let server = stepping([read, Response::answer("One.")], |_| Response::error(500, "down"));
    let workspace = with_server(&server, "plugins: { files: { read: [notes] } }\n")
        .file("notes/a.md", "It is blue.");
    let mut harness = builder(&workspace).open().await.unwrap();
    turn(&harness, &server, "Look.").await;
    workspace.write("paddock.yaml", workspace.read("paddock.yaml") + "\nhide: [notes/a.md]");
    harness.refresh().await.unwrap();
    assert_eq!(harness.compact("s", &ModelOverrides::new()).await.unwrap(), 1);
    let sent = server.request(2).body.to_string();
    assert!(sent.contains("read_file") && !sent.contains("blue"));
}
