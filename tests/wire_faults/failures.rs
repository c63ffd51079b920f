//! Servers that refuse, fail or are not there.

use std::net::TcpListener;
use std::time::Duration;

use super::*;

#[test]
fn passing_faults_are_retried_as_often_as_configured() {
    let (run, requests) = play(
        "",
        [Response::raw(502, "<h1>Bad Gateway</h1>"), calculate("1+1"), Response::raw(200, "")],
    );
    assert_eq!(ran(&run), ["1+1"]);
    assert_eq!((&requests[1].body, &requests[3].body), (&requests[0].body, &requests[2].body));

    let server = ModelServer::with(|_| Response::error(500, "out of order"));
    ask(&workspace(&server, "retries: 1")).exits(1).stdout_has("out of order");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_rate_limit_is_waited_out_and_is_no_overflow() {
    let limited =
        Response::error(429, "Too many tokens: reduce the length").header("retry-after", "1");
    let (_, requests) = play("", [calculate("1+1"), limited]);
    assert_eq!(requests[2].body, requests[1].body);
    assert!(requests[2].arrived - requests[1].arrived >= Duration::from_secs(1));
}

#[test]
fn a_very_long_retry_after_is_not_waited_for() {
    for wait in ["3600", "Fri, 01 Jan 2100 00:00:00 GMT"] {
        let server =
            ModelServer::start([Response::error(429, "slow down").header("retry-after", wait)]);
        ask(&workspace(&server, "")).exits(1).stdout_has("asks for a wait");
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn an_overflow_in_any_wording_makes_the_request_smaller() {
    let server = ModelServer::start([
        read(),
        Response::json(400, &json!({ "error": { "code": "context_length_exceeded" } })),
        Response::error(500, "the request exceeds the available context size"),
        Response::events([json!({ "error": { "code": 400, "message": "prompt is too long" } })]),
        Response::raw(413, ""),
        done(),
    ]);
    let run = ask(&with_file(&server, &"a line of rather many words\n".repeat(400), ""))
        .succeeds()
        .json();
    assert_eq!(run["tool_calls"].as_array().unwrap().len(), 1);
    let sizes: Vec<_> =
        server.requests()[1..].iter().map(|request| results(request)[0].len()).collect();
    assert!(sizes.is_sorted_by(|earlier, later| earlier > later), "{sizes:?}");
}

#[test]
fn an_overflow_with_nothing_to_cut_is_not_sent_again() {
    let server = ModelServer::with(|_| {
        Response::error(400, "This model's maximum context length is 10 tokens")
    });
    ask(&workspace(&server, "")).exits(1).stdout_has("maximum context length");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_refused_key_is_named_by_its_variable_and_never_shown() {
    let server = ModelServer::start([Response::error(401, "Incorrect API key: sk-secret-1")]);
    let workspace = workspace(&server, "api_key_env: SHOP_KEY").env("SHOP_KEY", "sk-secret-1\n");
    ask(&workspace).exits(1).stdout_has("401").stdout_has("SHOP_KEY").never_says("sk-secret-1");
    assert_eq!(server.requests().len(), 1);
    assert_eq!(server.request(0).header("authorization"), Some("Bearer sk-secret-1"));
}

#[test]
fn a_local_server_that_wants_a_key_names_the_unset_variable() {
    let server = ModelServer::start([Response::error(401, "no key")]);
    ask(&workspace(&server, "api_key_env: SHOP_KEY")).exits(1).stdout_has("set SHOP_KEY");
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = ModelServer::start([done()]);
    let server = ModelServer::start([Response::raw(307, "").header("location", &elsewhere.url())]);
    ask(&workspace(&server, "").env("OPENAI_API_KEY", "sk-1")).exits(1).stdout_has("redirect");
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_server_that_is_down_is_named() {
    // While a connection holds the port, no other test can come to listen on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let address = holder.local_addr().unwrap();
    let workspace = Workspace::new()
        .config(&format!("model: {{ base_url: 'http://{address}/v1', retries: 1 }}"));
    ask(&workspace).exits(1).stdout_has(&format!("{address} cannot be reached"));
}

#[test]
fn a_remote_server_without_a_key_is_a_config_error() {
    // Were a request sent after all, it would go no further than this proxy.
    let proxy = ModelServer::start([]);
    let workspace =
        Workspace::new().config("model: { base_url: 'http://model.invalid/v1', model_name: m }");
    workspace
        .env("HTTP_PROXY", proxy.url())
        .run(["run", "Hello."])
        .exits(2)
        .stderr_has("OPENAI_API_KEY");
    assert!(proxy.requests().is_empty());
}

#[test]
fn the_environment_alone_sets_up_a_local_model_and_no_proxy_is_used() {
    let (server, proxy) = (ModelServer::start([done()]), ModelServer::start([]));
    let workspace =
        Workspace::new().env("OPENAI_BASE_URL", server.url()).env("OPENAI_MODEL", "tiny");
    ask(&workspace.env("HTTP_PROXY", proxy.url())).succeeds();
    let request = server.request(0);
    assert_eq!((&*request.path, request.header("authorization")), ("/v1/chat/completions", None));
    assert_eq!(
        (&request.body["model"], &request.body["temperature"]),
        (&json!("tiny"), &json!(0.2))
    );
}
