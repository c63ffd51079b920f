//! The headers that gateways and clouds want.

use super::anthropic::Anthropic;
use super::*;

#[test]
fn the_key_goes_in_the_chosen_header_alone() {
    let azure = ModelServer::start([Response::answer("Done.")]);
    finish(&workspace(&azure, "api_key_header: api-key", ""));
    let sent = azure.request(0);
    assert_eq!((sent.header("api-key"), sent.header("authorization")), (Some("sk-test"), None));

    let bedrock = Anthropic::serve([]);
    finish(&workspace(
        &bedrock,
        "provider: anthropic, model_name: claude-opus-5-5, api_key_header: authorization",
        "",
    ));
    let sent = bedrock.request(0);
    assert_eq!(
        (sent.header("authorization"), sent.header("x-api-key")),
        (Some("Bearer sk-test"), None)
    );
}

#[test]
fn a_header_from_a_variable_is_sent_and_never_shown_or_stored() {
    let server = ModelServer::start([Response::error(403, "hush-4711 has expired")]);
    let settings = "headers: { x-team: kettles, x-gateway-key: { env: GATEWAY } }";
    let without = workspace(&server, settings, "");
    without.task("Go.").exits(2).stderr_has("GATEWAY, which is not set");

    let mut command = without.command(["run", "Go."]);
    let outcome: crate::support::Outcome =
        command.env("GATEWAY", "hush-4711").output().unwrap().into();
    outcome.exits(1).stderr_has("has expired").never_says("hush-4711");
    let sent = server.request(0);
    assert_eq!(
        (sent.header("x-team"), sent.header("x-gateway-key")),
        (Some("kettles"), Some("hush-4711"))
    );
    without.run(["runs", "show", "last", "--full"]).succeeds().never_says("hush-4711");
    without.run(["runs", "replay", "last"]).succeeds();
}

#[test]
fn a_fallback_on_another_server_gets_none_of_the_headers() {
    let (first, second) = (ModelServer::start([]), ModelServer::start([Response::answer("Done.")]));
    let settings =
        format!("headers: {{ x-team: kettles }}, fallback: [{{ base_url: '{}' }}]", second.url());
    workspace(&first, &settings, "").task("Go.").succeeds();
    assert_eq!(first.request(0).header("x-team"), Some("kettles"));
    assert!(
        second.requests().iter().chain(&second.probes()).all(|it| it.header("x-team").is_none())
    );
}

#[test]
fn a_header_that_would_break_the_request_is_refused() {
    let server = ModelServer::start([]);
    for (settings, cause) in [
        (r#"headers: { x-a: "one\r\nx-b: two" }"#, "line break"),
        ("headers: { Host: example.com }", "cannot set host"),
        ("headers: { 'x a': b }", "no header can have"),
        ("api_key_header: 'api key'", "no header can have"),
    ] {
        workspace(&server, settings, "").task("Go.").exits(2).stderr_has(cause);
    }
    assert!(server.requests().is_empty());
}
