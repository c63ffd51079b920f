//! The released routes of `paddock serve`.

use serde_json::Value;

use super::{branches, entries, items};
use crate::runs::with_server;
use crate::service::{Puppet, Server};

/// Whether the OpenAPI `document` has the route, with each of `inputs` as a parameter or a field.
fn has(document: &Value, method: &str, path: &str, inputs: &[&str]) -> bool {
    let operation = &document["paths"][path][method.to_lowercase()];
    let body =
        branches(document, &operation["requestBody"]["content"]["application/json"]["schema"]);
    let takes = |name: &&str| {
        items(&operation["parameters"]).any(|parameter| parameter["name"] == *name)
            || body.iter().any(|schema| schema["properties"].get(name).is_some())
    };
    operation.is_object() && inputs.iter().all(takes)
}

#[test]
fn the_server_has_every_released_route() {
    let model = Puppet::start();
    let workspace = with_server(&model.server, "");
    let server = Server::start(&workspace);
    server.stranger.get("/").is(200);

    let document = server.stranger.get("/openapi.json").is(200).json();
    assert!(!has(&document, "GET", "/gone", &[]) && !has(&document, "POST", "/v1/runs", &["gone"]));

    let routes = entries(include_str!("routes.txt"));
    let missing = Vec::from_iter(routes.filter(|it| !has(&document, it[0], it[1], &it[2..])));
    assert!(missing.is_empty(), "{missing:?}");
}
