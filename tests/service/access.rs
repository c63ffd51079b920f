//! Tokens, roles, and requests from other sites.

use std::fs;

use serde_json::json;

use super::{Server, play, refund, shop, text, write};
use crate::runs::{assert_has, column};

#[test]
fn every_documented_route_under_v1_needs_a_token() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let document = server.stranger.get("/openapi.json").is(200).json();
    let mut open = Vec::new();
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let (method, path) =
                (method.to_uppercase(), path.replace("{id}", "a").replace("{step}", "1"));
            if operation["security"].is_null() {
                server.stranger.send(&method, &path, "").is(200);
                open.push(path);
                continue;
            }
            server.stranger.send(&method, &path, "").refuses(401, "needs a token");
            server.stranger.bearing("pdk_00").send(&method, &path, "").refuses(401, "unknown");
        }
    }
    assert_eq!(open, ["/healthz", "/readyz"]);
    server.stranger.get("/v1/nothing").is(401);
    server.runner.get("/v1/nothing").refuses(404, "/openapi.json");
    server.runner.send("DELETE", "/v1/runs", "").refuses(405, "DELETE");
}

#[test]
fn the_first_start_shows_a_link_and_keeps_only_hashes() {
    let (workspace, _model) = shop("");
    let mut terminal = workspace.terminal(["serve", "--listen", "127.0.0.1:0"]);
    let (_, link) = terminal.exp_regex(r"http://127\.0\.0\.1:\d+/#token=pdk_[0-9a-f]{48}").unwrap();
    terminal.exp_string("shown only now").unwrap();
    drop(terminal);
    let token = link.split_once("#token=").unwrap().1;

    let server = Server::start(&workspace);
    assert!(server.tokens.is_null());
    assert_eq!(server.stranger.bearing(token).get("/v1/me").json()["role"], "approve");
    for file in ["store.db", "store.db-wal"] {
        let bytes = fs::read(workspace.path(".paddock").join(file)).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(token));
    }
    workspace.run(["tokens", "list"]).stdout_has("first-approver").never_says(token);
}

#[test]
fn each_role_does_its_own_part_alone() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let reader = server.client(&workspace, "审计", "read");
    let (id, ask) = server.runner.start_asking(&play(json!([refund()])));

    server.runner.approve(&ask).refuses(403, "--role approve");
    reader.approve(&ask).is(403);
    reader.post(&format!("/v1/runs/{id}/cancel"), json!({})).is(403);
    for client in [&reader, &server.approver] {
        client.post("/v1/runs", json!({ "task": "Go." })).refuses(403, "--role run");
    }
    for path in ["/v1/approvals", "/v1/plugins", "/v1/overview", "/v1/changes", "/metrics"] {
        server.runner.get(path).is(403);
        reader.get(path).is(200);
    }
    server.approver.approve(&ask).is(200);
    reader.until(&id, "finished");
}

#[test]
fn a_token_that_starts_runs_sees_only_its_own() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let other = server.client(&workspace, "other", "run");
    let id = text(&server.runner.run(json!({ "task": "Mine.", "session": "one" }))["run_id"]);
    workspace.task("From a terminal.").succeeds();

    assert_eq!(column(&server.runner.items("/v1/runs"), "task"), ["Mine."]);
    assert_eq!(column(&server.approver.items("/v1/runs"), "task"), ["From a terminal.", "Mine."]);
    for list in ["/v1/runs", "/v1/runs?session=one", "/v1/runs?status=finished"] {
        assert_eq!(other.items(list), json!([]));
    }
    for part in ["", "/events", "/timeline", "/steps/1"] {
        server.runner.get(&format!("/v1/runs/{id}{part}")).is(200);
        other.get(&format!("/v1/runs/{id}{part}")).refuses(404, "there is no run");
    }
    for verb in ["cancel", "resume"] {
        other.post(&format!("/v1/runs/{id}/{verb}"), json!({})).is(404);
    }
    other.post("/v1/runs", json!({ "task": "And?", "session": "one" })).refuses(409, "session");
    let operators = workspace.task("Private.").json()["run_id"].clone();
    other.post("/v1/runs", json!({ "task": "And?", "session": operators })).refuses(409, "session");
}

#[test]
fn a_revoked_token_loses_its_streams_and_its_name_is_not_reused() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let reader = server.client(&workspace, "ada", "read");
    let stream = reader.get("/v1/changes").is(200);
    workspace.run(["tokens", "revoke", "adda"]).exits(2).stderr_has("ada");
    workspace.run(["tokens", "revoke", "ada"]).succeeds();
    reader.get("/v1/me").refuses(401, "revoked");
    assert!(stream.events().all(|event| event.kind == "change"));
    workspace.run(["tokens", "create", "ada", "--role", "run"]).exits(2).stderr_has("another name");
    workspace.run(["tokens", "create", "a\nb", "--role", "run"]).exits(2);
}

#[test]
fn foreign_names_and_pages_of_other_sites_are_refused() {
    let (workspace, _model) = shop("serve: { hosts: [paddock.example] }");
    let server = Server::start(&workspace);
    let (client, own) = (&server.approver, format!("http://{}", server.approver.address));
    for (header, ours, foreign) in [
        ("host", "paddock.example:443", "paddock.example.evil.example"),
        ("host", "localhost", "127.0.0.1.evil.example"),
        ("origin", &own, "http://localhost:1"),
        ("origin", "https://paddock.example", "null"),
        ("sec-fetch-site", "same-origin", "cross-site"),
    ] {
        for path in ["/", "/v1/runs"] {
            client.with(header, ours).get(path).is(200);
            client.with(header, foreign).get(path).refuses(403, "serve.hosts");
        }
    }
    let link = client.with("sec-fetch-site", "cross-site").with("sec-fetch-dest", "document");
    let page = link.get("/").is(200);
    assert_has(page.header("content-security-policy").unwrap(), "default-src 'none'");
    assert_eq!(page.header("access-control-allow-origin"), None);
    let form = server.runner.with("content-type", "text/plain");
    form.post("/v1/runs", json!({ "task": "Go." })).refuses(415, "application/json");
}

#[test]
fn only_an_approver_revokes_an_answer_or_promotes_a_skill() {
    let (workspace, _model) = shop("");
    let server = Server::start(&workspace);
    let reader = server.client(&workspace, "rae", "read");
    let (id, ask) = server.runner.start_asking(&play(json!([write("notes/b.md", "new")])));
    server
        .approver
        .post(&format!("/v1/approvals/{ask}/approve"), json!({ "remember": "always" }))
        .is(200);
    server.runner.until(&id, "finished");

    let revoke = format!("/v1/remembered/{ask}/revoke");
    for path in [&*revoke, "/v1/promotions/skill-0/approve", "/v1/promotions/skill-0/deny"] {
        reader.post(path, json!({})).is(403);
        server.runner.post(path, json!({})).is(403);
    }
    server.runner.get("/v1/remembered").is(403);
    server.runner.get("/v1/promotions").is(403);
    assert_eq!(reader.items("/v1/remembered")[0]["scopes"], json!(["writes in notes/"]));
    server.approver.post(&revoke, json!({})).is(204);
    server.approver.post(&revoke, json!({})).refuses(404, "nothing is remembered");
    server.approver.post("/v1/promotions/skill-0/approve", json!({})).refuses(409, "does not wait");
}
