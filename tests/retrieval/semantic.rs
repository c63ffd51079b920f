//! Embeddings from an endpoint on loopback.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::rag;
use crate::model_server::{ModelServer, Request, Response};
use crate::runs::column;
use crate::support::Workspace;

const MEANINGS: [[&str; 2]; 2] = [["car", "automobile"], ["doctor", "physician"]];

fn inputs(request: &Request) -> Vec<String> {
    serde_json::from_value(request.body["input"].clone()).unwrap()
}

/// One dimension for each meaning and one for none. The items come last first.
fn embed(request: &Request) -> Response {
    let item = |(index, text): (usize, String)| {
        let [a, b] = MEANINGS.map(|words| words.iter().any(|word| text.contains(word)));
        json!({ "index": index, "embedding": ([a, b, !a && !b].map(u8::from)) })
    };
    let data: Vec<_> = inputs(request).into_iter().enumerate().rev().map(item).collect();
    Response::json(200, &json!({ "data": data }))
}

fn config(server: &ModelServer, more: &str) -> String {
    rag(&format!("embeddings: {{ base_url: \"{}\", {more} }}", server.url()))
}

fn workspace(server: &ModelServer, more: &str) -> Workspace {
    Workspace::new()
        .config(&(config(server, &format!("model_name: m, {more}")) + "hide: [notes/pay.md]"))
        .file("notes/a.md", "# Errands\nThe car needs tyres.\n# Home\nPaint the fence.")
        .file("notes/b.md", "See the doctor on Monday.")
        .file("notes/pay.md", "A secret.")
}

fn sent(server: &ModelServer) -> Vec<String> {
    server.requests().iter().flat_map(inputs).collect()
}

#[test]
fn a_passage_is_found_by_meaning_and_fused_with_those_found_by_words() {
    let server = ModelServer::with(embed);
    let workspace = workspace(&server, "");
    assert_eq!(workspace.found("physician"), ["notes/b.md"]);
    let headings = column(&workspace.passages("automobile tyres fence paint"), "heading");
    assert_eq!(headings, ["Errands", "Home"]);
}

#[test]
fn the_endpoint_gets_each_visible_chunk_once_and_only_the_named_key() {
    let server = ModelServer::with(embed);
    let workspace = workspace(&server, "query_prefix: 'q: '").env("OPENAI_API_KEY", "other");
    workspace.indexed();
    assert_eq!(sent(&server).len(), 3);
    workspace.write("notes/a.md", "# Errands\nThe car needs tyres.\n# Home\nMow the lawn.");
    workspace.found("lawn");
    assert_eq!(sent(&server)[3..], ["Home\nMow the lawn.", "q: lawn"]);
    assert_eq!(server.request(0).path, "/v1/embeddings");
    assert_eq!(server.request(0).header("authorization"), None);

    workspace
        .set_config(&(config(&server, "model_name: n, api_key_env: KEY") + "hide: [notes/pay.md]"));
    workspace.env("KEY", "sesame").indexed();
    assert_eq!(inputs(&server.request(3)).len(), 3, "another model needs new vectors");
    assert_eq!(server.request(3).header("authorization"), Some("Bearer sesame"));
    assert!(!sent(&server).concat().contains("secret"));
}

#[test]
fn a_failure_leaves_a_search_by_words_and_says_why() {
    let zeros = json!({ "data": vec![json!({ "embedding": [0] }); 3] });
    for (response, cause) in [
        (Response::error(500, "out of memory for sesame"), "out of memory"),
        (Response::error(401, "bad key ses***"), "check `api_key_env`"),
        (Response::raw(200, "<html>"), "one vector a text"),
        (Response::json(200, &json!({ "data": [] })), "one vector a text"),
        (Response::json(200, &zeros), "empty vector"),
        (Response::raw(307, "").header("location", "/elsewhere"), "307"),
    ] {
        let server = ModelServer::with(move |_| response.clone());
        let outcome = workspace(&server, "api_key_env: KEY")
            .env("KEY", "sesame")
            .run(["search", "doctor", "--json"])
            .succeeds()
            .stderr_has("by words alone")
            .stderr_has(cause)
            .never_says("sesame");
        assert_eq!(column(&outcome.json(), "path"), ["notes/b.md"]);
        assert_eq!(server.requests().len(), 1, "a model that failed is left alone");
    }
}

#[test]
fn chunks_that_missed_their_vectors_get_them_later() {
    let up = Arc::new(AtomicBool::new(false));
    let is_up = Arc::clone(&up);
    let server = ModelServer::with(move |request| {
        if is_up.load(Ordering::SeqCst) { embed(request) } else { Response::error(503, "loading") }
    });
    let workspace = workspace(&server, "");
    workspace.run(["index"]).succeeds().stderr_has("loading");
    up.store(true, Ordering::SeqCst);
    assert_eq!(workspace.found("physician"), ["notes/b.md"]);
}

#[test]
fn vectors_of_another_size_are_not_compared() {
    let server = ModelServer::with(|request| match inputs(request).len() {
        1 => Response::json(200, &json!({ "data": [{ "embedding": [1, 0] }] })),
        _ => embed(request),
    });
    let search = workspace(&server, "").run(["search", "doctor"]).succeeds();
    search.stdout_has("notes/b.md").stderr_has("index --rebuild");
}
