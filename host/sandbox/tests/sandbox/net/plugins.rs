//! The `fetch` plugin and the weather example, as they are built.

use std::path::Path;

use paddock_sandbox::runtime::{Compiler, Options, Plugin, Source};
use serde_json::json;

use super::judge::Judge;
use super::server::{Server, reply};
use crate::support::shared_cache;

async fn load(path: &str) -> Plugin {
    let source = Source::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path));
    let sandbox = crate::support::open(Options::new(shared_cache(), Compiler::InProcess)).unwrap();
    sandbox.load(&source.unwrap()).await.unwrap()
}

#[tokio::test]
async fn fetch_follows_a_redirect_only_as_far_as_its_grants_reach() {
    let page = "<html><script>track()</script><p>Open until six.</p></html>";
    let site = Server::start(|_| reply(200, "content-type: text/html\r\n", page)).await;
    let location = format!("location: {}\r\n", site.url("/hours"));
    let short = Server::start(move |_| reply(302, &location, "")).await;
    let grants = [short.grant("GET", "/**"), site.grant("GET", "/**")];
    let fetch = load("plugins/built/fetch.wasm").await;
    let call = |grants| {
        Judge::granting(grants).call(&fetch, "fetch_url", json!({ "url": short.url("/h") }))
    };

    let refusal = call(&grants[..1]).await.0.unwrap_err().to_string();
    assert!(refusal.contains("redirected: the request is not allowed"), "{refusal}");
    assert!(site.arrivals().is_empty());

    let (text, record) = call(&grants).await;
    assert_eq!(text.unwrap(), format!("URL: {}\n\nOpen until six.", site.url("/hours")));
    assert_eq!(record.steps, ["/h", "reply", "/hours", "reply"]);
}

#[tokio::test]
async fn the_weather_example_needs_a_grant_for_each_of_its_services() {
    let service = Server::start(|arrival| {
        let body = if arrival.line == "GET /v1/search?name=Troms%C3%B8&count=1" {
            json!({ "results": [{ "name": "Tromsø", "latitude": 69.6, "longitude": 19.0 }] })
        } else {
            json!({ "current": { "temperature_2m": -3.5, "weather_code": 73, "wind_speed_10m": 12 } })
        };
        reply(200, "", &body.to_string())
    })
    .await;
    let grants = [service.grant("GET", "/v1/search"), service.grant("GET", "/v1/forecast")];
    let weather = load("examples/weather/plugins/weather.wasm").await;
    let call = |grants| {
        let env = ["GEOCODING_URL", "FORECAST_URL"].map(|name| (name.into(), service.url("")));
        let judge = Judge { env: env.into(), ..Judge::granting(grants) };
        judge.call(&weather, "get_weather", json!({ "city": "Tromsø" }))
    };

    let refusal = call(&grants[..1]).await.0.unwrap_err().to_string();
    assert!(refusal.contains("the request is not allowed"), "{refusal}");
    assert_eq!(service.arrivals().len(), 1);

    assert_eq!(call(&grants).await.0.unwrap(), "Tromsø: -3.5 °C, snow, wind 12 km/h.");
    assert!(service.lines()[2].starts_with("GET /v1/forecast?latitude=69.6&longitude=19&"));
}
