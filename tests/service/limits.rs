//! What is refused for its size or its number.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use super::client::Reply;
use super::{Server, eventually, held, play, shop};

#[test]
fn a_body_may_reach_the_limit_and_not_pass_it() {
    let (workspace, _model) = shop("serve: { max_body_kb: 1 }");
    let server = Server::start(&workspace);
    let body = |bytes: usize| format!("{:bytes$}", r#"{"task": "Go."}"#);
    server.runner.send("POST", "/v1/runs", &body(1024)).is(202);
    server.runner.send("POST", "/v1/runs", &body(1025)).refuses(413, "serve.max_body_kb");
}

#[test]
fn each_token_has_its_own_rate() {
    let (workspace, _model) = shop("serve: { requests_per_minute: 1 }");
    let server = Server::start(&workspace);
    server.runner.get("/v1/me").is(200);
    let refusal = server.runner.get("/v1/me");
    assert!(refusal.header("retry-after").is_some());
    refusal.refuses(429, "serve.requests_per_minute");
    server.approver.get("/v1/me").is(200);
}

#[test]
fn a_full_queue_refuses_until_there_is_room() {
    let (workspace, model) = shop("serve: { max_runs: 1, max_queued: 1 }");
    let server = Server::start(&workspace);
    server.runner.start(&play(json!([held("First.")])));
    model.server.request(0);
    let second = server.runner.start("Second.");
    server.runner.post("/v1/runs", json!({ "task": "Third." })).refuses(503, "serve.max_queued");
    server.runner.until(&second, "queued");
    model.latch.open();
    server.runner.until(&second, "finished");
    server.runner.start("Third.");
}

#[test]
fn a_closed_stream_makes_room_for_another() {
    let (workspace, _model) = shop("serve: { max_streams: 1 }");
    let server = Server::start(&workspace);
    let first = server.approver.get("/v1/changes").is(200);
    server.approver.get("/v1/changes").refuses(429, "serve.max_streams");
    drop(first);
    eventually("room", || (server.approver.get("/v1/changes").status == 200).then_some(()));
}

#[test]
fn connections_beyond_the_limit_are_told_so() {
    let (workspace, _model) = shop("serve: { max_connections: 1 }");
    let server = Server::start(&workspace);
    let first = server.approver.get("/v1/changes").is(200);
    server.stranger.get("/healthz").refuses(503, "serve.max_connections");
    drop(first);
    eventually("room", || (server.stranger.get("/healthz").status == 200).then_some(()));
}

#[test]
fn a_client_that_falls_silent_is_dropped() {
    let (workspace, _model) = shop("serve: { client_timeout_seconds: 1 }");
    let server = Server::start(&workspace);
    let begin = |request: &str| {
        let mut stream = TcpStream::connect(&server.stranger.address).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    };
    assert_eq!(begin("GET / HTTP/1.1\r\n").read(&mut [0]).unwrap(), 0);
    let token = server.tokens["run"].as_str().unwrap();
    let head = format!("host: localhost\r\nauthorization: Bearer {token}\r\ncontent-length: 9");
    let half = begin(&format!("POST /v1/runs HTTP/1.0\r\n{head}\r\n\r\n{{"));
    Reply::read(half).refuses(408, "serve.client_timeout_seconds");
}
