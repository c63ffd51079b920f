//! How replies arrive, and what their token counts say.

use std::time::Duration;

use super::*;

#[test]
fn comment_lines_are_ignored() {
    let call = json!({ "id": "a", "function": { "name": "calculate", "arguments": sum("1+1") } });
    let frame = json!({ "choices": [{ "delta": { "tool_calls": [call] } }] });
    let body = format!(
        ": PROCESSING\r\n\r\ndata: {frame}\r\n: still here\r\n\r\n:\r\n\r\ndata: [DONE]\r\n\r\n"
    );
    let (run, requests) = play("", [Response::raw(200, &body).stalling()]);
    assert_eq!(ran(&run), ["1+1"]);
    assert_eq!(results(&requests[1]), ["2"]);
}

#[test]
fn a_plain_json_reply_works_like_a_stream() {
    let call = json!({ "id": "a", "function": { "name": "calculate", "arguments": sum("1+1").to_string() } });
    let body = json!({ "choices": [{ "message": { "content": null, "tool_calls": [call] } }] });
    let (run, requests) = play("", [Response::json(200, &body)]);
    assert_eq!(ran(&run), ["1+1"]);
    assert_eq!(results(&requests[1]), ["2"]);
}

#[test]
fn an_error_frame_after_status_200_counts_as_its_status() {
    let failing = |code| {
        calculate("6*6").event(json!({ "error": { "code": code, "message": "upstream says no" } }))
    };
    let (run, requests) = play("", [failing(502)]);
    assert_eq!(run["tool_calls"], json!([]));
    assert_eq!(requests[1].body, requests[0].body);

    let server = ModelServer::start([failing(400)]);
    ask(&workspace(&server, "")).exits(1).stdout_has("upstream says no");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn the_text_of_a_broken_stream_is_not_the_answer() {
    let (_, requests) =
        play("", [Response::events([json!({ "choices": [{ "delta": { "content": "Half" } }] })])]);
    assert_eq!(requests[1].body, requests[0].body);
}

#[test]
fn text_is_intact_when_it_arrives_byte_by_byte() {
    let call = json!({ "id": "a", "function": { "name": "calculate", "arguments": sum("1+1") } });
    let reply = Response::deltas([json!({ "content": "é 订单 🙂", "tool_calls": [call] })], "stop");
    let (run, requests) = play("", [reply.dripping(1, Duration::from_millis(1))]);
    assert_eq!(ran(&run), ["1+1"]);
    assert_eq!(requests[1].texts("assistant"), ["é 订单 🙂"]);
}

#[test]
fn the_last_usage_counts_and_ours_stands_in_for_none() {
    let tokens = |reply| {
        let server = ModelServer::start([reply]);
        ask(&workspace(&server, "")).succeeds().json()["estimated_tokens"].as_u64().unwrap()
    };
    assert_eq!(tokens(done().usage(5000, 1).usage(5000, 2).usage(5000, 3).usage(0, 0)), 5003);
    let ours = tokens(done());
    assert!((50..5000).contains(&ours), "{ours}");
    assert_eq!(tokens(done().usage(0, 0)), ours);
}

#[test]
fn a_prompt_count_far_below_ours_draws_a_warning_with_the_cure() {
    let run = |prompt_tokens| {
        let server = ModelServer::start([done().usage(prompt_tokens, 2)]);
        workspace(&server, "").run(["run", "Work it out."]).succeeds()
    };
    run(20).stderr_has("tool_protocol: text");
    run(400).never_says("tool_protocol");
}

#[test]
fn the_time_out_measures_silence_and_not_length() {
    let slow = Response::answer("Slow.").dripping(5, Duration::from_millis(100));
    let server = ModelServer::start([slow, Response::events([]).stalling()]);
    let workspace = workspace(&server, "idle_timeout_seconds: 2, retries: 0");
    assert_eq!(ask(&workspace).succeeds().json()["final_answer"], "Slow.");
    ask(&workspace).exits(1).stdout_has("idle_timeout_seconds");
}

#[test]
fn a_silent_server_is_asked_again() {
    let (_, requests) = play("idle_timeout_seconds: 1", [Response::events([]).stalling()]);
    assert_eq!(requests[1].body, requests[0].body);
}
