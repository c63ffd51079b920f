//! The demo and the examples, as they are shipped.

use serde_json::json;

use super::{assert_has, column};
use crate::model_server::{ModelServer, Response};
use crate::site::Site;
use crate::support::{Workspace, repository};

fn example(name: &str, files: &[&str]) -> Workspace {
    let copy = |workspace: Workspace, file: &&str| {
        workspace.file(file, std::fs::read(repository(&format!("examples/{name}/{file}"))).unwrap())
    };
    files.iter().chain(&["paddock.yaml"]).fold(Workspace::new(), copy)
}

fn support() -> Workspace {
    example("support", &["plugins/orders.wasm", "prompts/system.md"])
}

#[test]
fn the_demo_needs_no_key_and_leaves_nothing_behind() {
    let workspace = Workspace::new();
    let demo = workspace.run(["demo"]).succeeds().stdout_has("scripted").stdout_has("A1001");
    demo.stderr_has("waits for approval")
        .stderr_has("refused: read .env")
        .never_says("not-a-real-token");
    assert_eq!(std::fs::read_dir(workspace.path("")).unwrap().count(), 0);
    assert_eq!(column(&workspace.run(["demo", "--json"]).json(), "status"), ["finished"; 3]);
}

#[test]
fn the_support_agent_looks_an_order_up() {
    let call =
        r#"<tool_call>[{"name": "search_order", "arguments": {"order_id": "A1001"}}]</tool_call>"#;
    let server = ModelServer::start([Response::answer(call), Response::answer("It has shipped.")]);
    let outcome =
        support().run(["run", "Where is A1001?", "--base-url", &server.url(), "--json"]).succeeds();
    assert_eq!(outcome.statuses(), ["ok"]);
    assert_has(server.request(1).body.to_string(), "shipped");
}

#[test]
fn a_small_refund_goes_through_a_larger_one_asks_once_and_one_over_the_limit_is_refused() {
    let workspace = support();
    let refund = |amount: f64| {
        workspace.call_tool("refund_order", json!({ "order_id": "A1001", "amount": amount }))
    };
    refund(20.0).succeeds();
    assert_eq!(refund(600.0).exits(1).stderr_has("Over the refund limit").statuses(), ["denied"]);
    refund(200.0).exits(3);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!(workspace.shown()["asks"].as_array().unwrap().len(), 1);
}

#[test]
fn the_support_policy_can_be_checked_and_explained() {
    let workspace = support();
    workspace.run(["policy", "check"]).succeeds().stdout_has("4 examples, 0 failed");
    let imagined = "{tool: refund_order, args: {order_id: A1001, amount: 600}}";
    workspace
        .run(["policy", "explain", imagined])
        .succeeds()
        .stdout_has("args.amount > 50")
        .stdout_has("Over the refund limit");
    workspace.call_tool("refund_order", json!({ "order_id": "A1001", "amount": 600 })).exits(1);
    workspace
        .run(["policy", "explain", "last"])
        .succeeds()
        .stdout_has("was decided deny")
        .stdout_has("args.amount > 500");

    workspace.write("paddock.yaml", workspace.read("paddock.yaml").replace("> 500", "> 5000"));
    workspace.run(["policy", "check"]).exits(1).stdout_has("1 failed");
}

#[test]
fn the_weather_example_reaches_its_two_endpoints() {
    let site = Site::with(|visit, _| {
        let place = json!({ "results": [{ "name": "Oslo", "country": "Norway", "latitude": 59.9, "longitude": 10.7 }] });
        let weather = json!({ "current": { "temperature_2m": -3.5, "relative_humidity_2m": 80, "wind_speed_10m": 4.0, "weather_code": 71 } });
        Some((200, if visit.line.contains("/v1/search") { place } else { weather }.to_string()))
    });
    let (workspace, origin) = (example("weather", &["plugins/weather.wasm"]), site.url(""));
    let config = workspace
        .read("paddock.yaml")
        .replace("https://geocoding-api.open-meteo.com", &origin)
        .replace("https://api.open-meteo.com", &origin);
    workspace.write(
        "paddock.yaml",
        format!("{config}    env: {{ GEOCODING_URL: '{origin}', FORECAST_URL: '{origin}' }}\n"),
    );
    assert_eq!(workspace.tools(), ["calculate", "get_weather"]);
    workspace.call_tool("get_weather", json!({ "city": "Oslo" })).succeeds().stdout_has("-3.5");
}
