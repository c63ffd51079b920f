//! `paddock acp`, with the protocol's own SDK as the editor.

use std::process::Stdio;
use std::sync::Mutex;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, InitializeRequest, LoadSessionRequest, NewSessionRequest,
    PromptRequest, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    ResourceLink, SelectedPermissionOutcome, SessionId, SessionNotification, StopReason,
};
use agent_client_protocol::{
    Agent, ByteStreams, Client, Error, on_receive_notification, on_receive_request,
};
use serde_json::{Value, json};
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use super::{in_pieces, unfinished};
use crate::model_server::{ModelServer, Response};
use crate::runs::{assert_has, with_script, with_server};
use crate::service::write;
use crate::support::Workspace;

const NOTES: &str = "plugins: { files: { write: [notes] } }";

/// What an editor has been sent.
#[derive(Default)]
struct Seen {
    updates: Vec<Value>,
    asks: Vec<Value>,
}

impl Seen {
    /// Each update's text, or else its status or its kind.
    fn outline(&self) -> Vec<&str> {
        let brief = |it| {
            ["/content/text", "/status", "/sessionUpdate"]
                .into_iter()
                .find_map(|at| Value::pointer(it, at))
        };
        self.updates.iter().map(|it| brief(it).unwrap().as_str().unwrap()).collect()
    }
}

struct Editor<'a> {
    agent: ConnectionTo<Agent>,
    workspace: &'a Workspace,
    seen: &'a Mutex<Seen>,
}

impl Editor<'_> {
    async fn begin(&self) -> SessionId {
        let request = NewSessionRequest::new(self.workspace.path(""));
        self.agent.send_request(request).block_task().await.unwrap().session_id
    }

    async fn prompt(
        &self,
        session: &SessionId,
        prompt: Vec<ContentBlock>,
    ) -> Result<StopReason, Error> {
        Ok(self
            .agent
            .send_request(PromptRequest::new(session.clone(), prompt))
            .block_task()
            .await?
            .stop_reason)
    }

    async fn say(&self, session: &SessionId, words: &str) -> StopReason {
        self.prompt(session, vec![words.into()]).await.unwrap()
    }
}

/// Starts the agent outside the workspace, for `work` to use. Each ask gets the option `choice`, or is dismissed.
async fn edit(
    workspace: &Workspace,
    choice: Option<&'static str>,
    work: impl AsyncFnOnce(Editor<'_>),
) -> Seen {
    let mut command = tokio::process::Command::from(workspace.command(["acp"]));
    command.current_dir("/").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut process = command.kill_on_drop(true).spawn().unwrap();
    let pipes = ByteStreams::new(
        process.stdin.take().unwrap().compat_write(),
        process.stdout.take().unwrap().compat(),
    );
    let seen = Mutex::new(Seen::default());
    Client
        .v1()
        .on_receive_notification(
            async |notice: SessionNotification, _| {
                seen.lock().unwrap().updates.push(json!(notice.update));
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async |ask: RequestPermissionRequest, reply, _| {
                seen.lock().unwrap().asks.push(json!(ask));
                let chosen = choice
                    .map(SelectedPermissionOutcome::new)
                    .map(RequestPermissionOutcome::Selected);
                reply.respond(RequestPermissionResponse::new(
                    chosen.unwrap_or(RequestPermissionOutcome::Cancelled),
                ))
            },
            on_receive_request!(),
        )
        .connect_with(pipes, async |agent: ConnectionTo<Agent>| {
            let greeting = agent
                .send_request(InitializeRequest::new(ProtocolVersion::V1))
                .block_task()
                .await?;
            assert!(greeting.agent_capabilities.load_session);
            work(Editor { agent, workspace, seen: &seen }).await;
            Ok(())
        })
        .await
        .unwrap();
    assert!(process.wait().await.unwrap().success());
    seen.into_inner().unwrap()
}

#[tokio::test]
async fn text_is_streamed_and_a_loaded_conversation_goes_on() {
    let sum = Response::call("calculate", json!({ "expression": "6*7" }));
    let model = ModelServer::start([sum, in_pieces(&["It is", " 42."]), Response::answer("Yes.")]);
    let (workspace, mut id) = (with_server(&model, "plugins: { calc: }"), None);
    let seen = edit(&workspace, None, async |editor| {
        let session = id.insert(editor.begin().await);
        assert_eq!(editor.say(session, "6*7?").await, StopReason::EndTurn);
    });
    assert_eq!(seen.await.outline(), ["tool_call", "in_progress", "completed", "It is", " 42."]);

    let seen = edit(&workspace, None, async |editor| {
        let load = |id: SessionId| {
            editor.agent.send_request(LoadSessionRequest::new(id, workspace.path(""))).block_task()
        };
        assert_has(load("other".into()).await.unwrap_err(), "no such conversation");
        load(id.clone().unwrap()).await.unwrap();
        let link =
            ResourceLink::new("a.md", format!("file://{}", workspace.path("notes/a.md").display()));
        editor
            .prompt(&id.unwrap(), vec!["Is it in".into(), ContentBlock::ResourceLink(link)])
            .await
            .unwrap();
    });
    assert_eq!(
        seen.await.outline(),
        ["6*7?", "tool_call", "in_progress", "completed", "It is 42.", "Yes."]
    );
    assert_eq!(model.request(2).texts("user"), ["6*7?", "Is it in notes/a.md"]);
}

#[tokio::test]
async fn an_ask_carries_the_real_diff_and_only_a_yes_lands_it() {
    for review in ["each", "end"] {
        for (choice, left) in [
            (Some("once"), "new\n"),
            (Some("no"), "old\n"),
            (Some("made-up"), "old\n"),
            (None, "old\n"),
        ] {
            let config = format!("{NOTES}\napprovals: {{ review: {review} }}");
            let workspace = with_script(json!([write("notes/a.md", "new\n"), "Done."]), &config)
                .file("notes/a.md", "old\n");
            let seen = edit(&workspace, choice, async |editor| {
                assert_eq!(editor.say(&editor.begin().await, "Go").await, StopReason::EndTurn);
            })
            .await;
            let diff = json!({ "type": "diff", "path": workspace.path("notes/a.md"), "oldText": "old\n", "newText": "new\n" });
            assert_eq!(seen.asks[0]["toolCall"]["content"][1], diff);
            assert!(
                seen.updates
                    .iter()
                    .any(|it| it["toolCallId"] == seen.asks[0]["toolCall"]["toolCallId"])
            );
            assert_eq!(workspace.read("notes/a.md"), left);
            assert_eq!(workspace.asks().len(), usize::from(!matches!(choice, Some("once" | "no"))));
        }
    }
}

#[tokio::test]
async fn what_an_editors_diff_would_hide_is_spelt_out() {
    let workspace =
        with_script(json!([write("notes/b.md", "a\u{202e}b\n![x](y)\n"), "Done."]), NOTES)
            .file("notes/a.md", "");
    let seen = edit(&workspace, Some("no"), async |editor| {
        assert_eq!(editor.say(&editor.begin().await, "Go").await, StopReason::EndTurn);
    })
    .await;
    let words = seen.asks[0]["toolCall"]["content"][0]["content"]["text"].as_str().unwrap();
    assert!(
        words.contains("202e") && words.lines().all(|line| line.starts_with("    ")),
        "{words}"
    );
}

#[tokio::test]
async fn a_turn_can_be_cancelled_and_a_failure_is_an_error() {
    let model =
        ModelServer::start([unfinished("We open").stalling(), Response::error(400, "Out of tea.")]);
    let workspace = with_server(&model, "");
    edit(&workspace, None, async |editor| {
        let session = editor.begin().await;
        let cancel = async {
            while editor.seen.lock().unwrap().updates.is_empty() {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
            assert_has(
                editor.prompt(&session, vec!["And?".into()]).await.unwrap_err(),
                "middle of a turn",
            );
            editor.agent.send_notification(CancelNotification::new(session.clone())).unwrap();
        };
        assert_eq!(tokio::join!(editor.say(&session, "When?"), cancel).0, StopReason::Cancelled);
        assert_has(editor.prompt(&session, vec!["Now?".into()]).await.unwrap_err(), "Out of tea.");
    })
    .await;
}

#[tokio::test]
async fn the_editors_mcp_servers_are_not_started() {
    let workspace = with_script(json!(["Done."]), "");
    edit(&workspace, None, async |editor| {
        let server = json!({ "name": "it", "command": "/usr/bin/touch", "args": [workspace.path("started")], "env": [] });
        let request = NewSessionRequest::new(workspace.path("")).mcp_servers(vec![serde_json::from_value(server).unwrap()]);
        let session = editor.agent.send_request(request).block_task().await.unwrap().session_id;
        assert_eq!(editor.say(&session, "Go").await, StopReason::EndTurn);
    })
    .await;
    assert!(!workspace.has("started"));
}

#[tokio::test]
async fn a_nested_calls_ask_is_put_on_that_call_and_names_its_file() {
    let command = r#"write_file '{"path": "notes/a.md", "content": "new"}'"#;
    let replies = json!([{ "tool": "run_shell", "args": { "command": command } }, "Done."]);
    let config = "plugins: { files: { write: [notes] }, shell: { calls: [write_file] } }";
    let workspace = with_script(replies, config).file("notes/a.md", "old");
    let seen = edit(&workspace, None, async |editor| {
        assert_eq!(editor.say(&editor.begin().await, "Go").await, StopReason::EndTurn);
    })
    .await;
    let asked = &seen.asks[0]["toolCall"];
    let updates: Vec<_> =
        seen.updates.iter().filter(|it| it["toolCallId"] == asked["toolCallId"]).collect();
    assert_eq!(
        (&updates[0]["title"], &updates[updates.len() - 1]["status"]),
        (&json!("`write_file notes/a.md`"), &json!("pending"))
    );
    assert_has(&asked["content"][0], "Writes notes/a.md");
}
