//! Asks, where the client can show them.

use rmcp::model::{CallToolResponse, ElicitationAction};
use serde_json::json;

use super::client::{Client, GENERATIONS, Generation, request};
use super::{note, with_notes, with_site};
use crate::runs::{assert_has, ops, post};
use crate::site::Site;

#[tokio::test]
async fn the_person_sees_the_diff_without_colour_and_an_accept_lands_it() {
    for generation in GENERATIONS {
        let workspace = with_notes().env("CLICOLOR_FORCE", "1");
        let client = Client::start(&workspace, generation, Some(ElicitationAction::Accept)).await;
        client.call("write_file", note("milk\u{1b}[8m")).await.output();
        assert_eq!(workspace.read("notes/a.md"), "milk\u{1b}[8m");
        let [form] = client.shown().try_into().unwrap();
        for part in ["wants to change notes/a.md", "│ -tea", "│ +milk", "[8m", "are asked"] {
            assert_has(&form, part);
        }
        assert!(!form.contains('\u{1b}'), "{form:?}");
        assert_has(workspace.shown(), "MCP client");
    }
}

#[tokio::test]
async fn a_decline_is_a_no() {
    for generation in GENERATIONS {
        let workspace = with_notes();
        let client = Client::start(&workspace, generation, Some(ElicitationAction::Decline)).await;
        assert_has(client.call("write_file", note("milk")).await.error(), "declined");
        assert_eq!(workspace.read("notes/a.md"), "tea");
        assert!(workspace.asks().is_empty());
    }
}

#[tokio::test]
async fn a_dismissed_form_leaves_the_ask_to_the_command_line() {
    for generation in GENERATIONS {
        let workspace = with_notes();
        let client = Client::start(&workspace, generation, Some(ElicitationAction::Cancel)).await;
        client.call("write_file", note("milk")).await.approval();
        assert_eq!(workspace.read("notes/a.md"), "tea");
        workspace.answer(&["approve"]);
        client.call("write_file", note("milk")).await.output();
        assert_eq!((workspace.read("notes/a.md").as_str(), client.shown().len()), ("milk", 1));
    }
}

#[tokio::test]
async fn each_request_of_a_call_is_asked_about_and_sent_once() {
    for generation in GENERATIONS {
        let site = Site::start();
        let workspace = with_site(&site, "");
        let client = Client::start(&workspace, generation, Some(ElicitationAction::Accept)).await;
        let posts = json!([post(&site.url("/a"), "1"), post(&site.url("/b"), "2")]);
        client.call("run", ops(posts)).await.output();
        assert_eq!(site.lines(), ["POST /a", "POST /b"]);
        assert_eq!(client.shown().len(), 2);
    }
}

#[tokio::test]
async fn the_operators_program_is_asked_first() {
    for generation in GENERATIONS {
        for (decision, lands) in [("deny", false), ("wait", true)] {
            let workspace =
                with_notes().file("reply.json", json!({ "decision": decision }).to_string());
            let program = "\napprovals: { command: [cat, reply.json] }";
            workspace.set_config(&(workspace.read("paddock.yaml") + program));
            let accept = Some(ElicitationAction::Accept);
            let client = Client::start(&workspace, generation, accept).await;
            assert_eq!(client.call("write_file", note("milk")).await.is_ok(), lands);
            assert_eq!(client.shown().len(), usize::from(lands));
        }
    }
}

#[tokio::test]
async fn an_accept_counts_once_and_only_for_the_form_that_was_shown() {
    let workspace = with_notes();
    let accept = Some(ElicitationAction::Accept);
    let client = Client::start(&workspace, Generation::July2026, accept).await;
    // Gives the state of the next round, or `None` if the call went through.
    let round = async |content: &str, state: Option<&str>| {
        let mut call = request("write_file", note(content));
        call.input_responses = Some(
            [("approval".into(), json!({ "action": "accept", "content": { "allow": "yes" } }))]
                .into(),
        );
        call.request_state = state.map(str::to_owned);
        match client.session.call_tool_once(call).await.unwrap() {
            CallToolResponse::InputRequired(next) => Some(next.request_state.unwrap()),
            _ => None,
        }
    };
    let state = round("milk", None).await.unwrap();
    assert_eq!(round("milk", workspace.ask()["id"].as_str()).await.unwrap(), state);
    assert_ne!(round("gin", Some(&state)).await.unwrap(), state);
    assert_eq!(workspace.read("notes/a.md"), "tea");

    assert_eq!(round("milk", Some(&state)).await, None);
    assert_eq!(workspace.read("notes/a.md"), "milk");
    workspace.write("notes/a.md", "tea");
    assert_ne!(round("milk", Some(&state)).await.unwrap(), state);
}

#[tokio::test]
async fn a_form_that_is_accepted_without_a_yes_approves_nothing() {
    for (content, is_open) in [
        (json!(null), true),
        (json!({}), true),
        (json!({ "allow": true }), true),
        (json!({ "allow": "no" }), false),
    ] {
        let workspace = with_notes();
        let accept = Some(ElicitationAction::Accept);
        let client = Client::start(&workspace, Generation::July2026, accept).await;
        let mut call = request("write_file", note("milk"));
        let CallToolResponse::InputRequired(next) =
            client.session.call_tool_once(call.clone()).await.unwrap()
        else {
            panic!("no form was shown")
        };
        let schema = &json!(next.input_requests)["approval"]["params"]["requestedSchema"];
        assert_eq!(schema["required"], json!(["allow"]));
        assert_eq!(schema["properties"]["allow"]["enum"], json!(["no", "yes"]));
        assert_eq!(schema["properties"]["allow"].get("default"), None);

        let reply = json!({ "action": "accept", "content": content });
        (call.input_responses, call.request_state) =
            (Some([("approval".into(), reply)].into()), next.request_state);
        client.session.call_tool_once(call).await.unwrap();
        assert_eq!(
            (workspace.read("notes/a.md").as_str(), workspace.asks().len() == 1),
            ("tea", is_open),
            "{content}"
        );
    }
}
