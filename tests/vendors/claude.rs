//! Runs against the [strict server](super::anthropic) for Anthropic's API.

use super::anthropic::{Anthropic, STALE};
use super::*;
use crate::support::Stub;

const CLAUDE: &str = "preset: anthropic, model_name: claude-sonnet-5-6";

fn thinking_blocks(request: &Request) -> usize {
    request.body.to_string().matches(r#""type":"thinking""#).count()
}

fn thinking_sent(server: &ModelServer) -> Vec<usize> {
    server.requests().iter().map(thinking_blocks).collect()
}

#[test]
fn the_server_refuses_thinking_whose_conversation_has_changed() {
    let server = Anthropic::serve([sum(1)]);
    finish(&workspace(&server, CLAUDE, ""));
    let mut request = server.request(1);
    let answer = |request: &Request| format!("{:?}", Anthropic::new([]).respond(request));
    assert!(answer(&request).contains("status: 200"));
    request.body["messages"][0]["content"][0]["text"] = json!("Another task.");
    assert!(answer(&request).contains("status: 400"));
}

#[test]
fn retrieval_and_the_models_own_edit_keep_every_thinking_block() {
    let moves =
        [read("notes/a.md"), write("notes/a.md", "The kettle is red."), read("notes/a.md"), sum(1)];
    let server = Anthropic::serve(moves);
    let workspace = workspace(&server, CLAUDE, "context: { rag: { sources: [notes] } }");
    finish(&workspace.file("notes/a.md", "The kettle is blue."));
    assert!(server.request(0).body.to_string().contains("The kettle is blue."));
    assert_eq!(thinking_sent(&server), [0, 1, 2, 3, 4]);
}

#[test]
fn summaries_and_cut_results_drop_only_the_thinking_that_they_void() {
    let moves =
        (0..24).map(|it| if it % 8 == 1 { read(&format!("notes/{it}.md")) } else { sum(it) });
    let server = Anthropic::serve(moves);
    let workspace = workspace(&server, CLAUDE, "context: { max_context_tokens: 6000 }");
    for it in [1, 9, 17] {
        workspace.write(&format!("notes/{it}.md"), format!("note {it} goes on. ").repeat(2000));
    }
    let run = finish(&workspace);
    assert_eq!(run["summary"]["to_do"], json!(["call Bo"]));
    assert!(run["steps"].to_string().contains("the middle of result"));
    // After each compaction the chain starts again.
    assert!(thinking_blocks(server.requests().last().unwrap()) > 0);
}

#[test]
fn a_list_of_tools_that_changes_voids_the_thinking_before_it() {
    let find = Move::Call("host_find_tools", json!({ "query": "tool_77" }));
    let server = Anthropic::serve([sum(1), find, Move::Call("tool_77", json!({})), sum(2)]);
    let stub = (0..90).fold(Stub::answering("ok"), |stub, it| {
        stub.tool(&format!("tool_{it}"), "Does one of many things that nobody has asked for yet.")
    });
    let workspace = workspace(&server, CLAUDE, "context: { max_context_tokens: 6000 }");
    finish(&workspace.file("plugins/many.wasm", stub.wasm()));
    assert_eq!(thinking_sent(&server), [0, 1, 0, 1, 2]);
}

#[test]
fn thinking_that_is_refused_all_the_same_is_dropped_once_and_for_good() {
    let (vendor, count) = (Anthropic::new((0..4).map(sum)), Mutex::new(0..));
    let server = ModelServer::with(move |request| match count.lock().unwrap().next() {
        Some(2) => refuse(&format!("messages.1.content.0: {STALE}")),
        _ => vendor.respond(request),
    });
    let workspace = workspace(&server, CLAUDE, "");
    workspace.task("Go.").succeeds().stderr_has("trying again without the earlier thinking");
    assert_eq!(thinking_sent(&server), [0, 1, 2, 0, 1, 2]);
    workspace.run(["runs", "replay", "last"]).succeeds().stdout_has("6 requests");
}

#[test]
fn that_refusal_is_not_retried_without_end() {
    let vendor = Anthropic::new([sum(1)]);
    let server = ModelServer::with(move |request| match request.messages("assistant").len() {
        0 => vendor.respond(request),
        _ => refuse(STALE),
    });
    workspace(&server, CLAUDE, "").task("Go.").exits(1).stdout_has("different conversation");
    assert_eq!(thinking_sent(&server), [0, 1, 0]);
}

#[test]
fn cached_reads_and_writes_are_recorded_priced_and_shown() {
    let server = Anthropic::serve((0..20).map(sum));
    let prices = "prices: { input: 2, output: 10, cache_read: 0.1, cache_write: 2.5 }";
    let workspace = workspace(&server, &format!("{CLAUDE}, {prices}"), "");
    let run = finish(&workspace);
    let [plain, read, written, output] = tokens(&run);
    assert!(plain == 0.0 && read > 10.0 * written, "{plain} {read} {written}");
    assert_cost(&run, (read * 0.1 + written * 2.5 + output * 10.0) / 1e6);
    let rate = format!("{:.0}% hit rate", read / (read + written) * 100.0);
    workspace.run(["runs", "show", "last"]).stdout_has(&rate);
}

#[test]
fn without_prices_the_published_ones_apply() {
    let server = Anthropic::serve((0..3).map(sum));
    let run = finish(&workspace(&server, CLAUDE, "loop: { max_cost: 1 }"));
    let [_, read, written, output] = tokens(&run);
    assert_cost(&run, (read * 0.1 + written * 2.5 + output * 10.0) / 1e6);
}

#[test]
fn the_cap_leaves_room_to_think() {
    let card = json!({ "max_input_tokens": 1_000_000, "max_tokens": 128_000 });
    let known =
        Anthropic::serve([]).card("/v1/models/claude-sonnet-5-6", Response::json(200, &card));
    for (server, cap) in [(known, 128_000), (Anthropic::serve([]), 16_384)] {
        finish(&workspace(&server, CLAUDE, ""));
        assert_eq!(server.request(0).body["max_tokens"], cap);
    }
}

#[test]
fn no_call_of_a_refused_reply_runs_or_is_sent_back() {
    for reason in ["refusal", "schema_enforcement_failed"] {
        let input = json!({ "path": "notes/a.md", "content": "no" });
        let call = json!({ "type": "tool_use", "id": "a", "name": "write_file", "input": input });
        let details = json!({ "explanation": "Not this." });
        let refusal = json!({ "content": [call], "stop_reason": reason, "stop_details": details });
        let answer = json!({ "content": [{ "type": "text", "text": "Done." }] });
        let server = ModelServer::start([refusal, answer].map(|it| Response::json(200, &it)));
        let workspace = workspace(&server, CLAUDE, "");
        assert!(workspace.task("Go.").exits(1).stdout_has("Not this.").statuses().is_empty());
        workspace.resume().succeeds();
        assert!(server.request(1).messages("assistant").is_empty() && !workspace.has("notes/a.md"));
    }
}
