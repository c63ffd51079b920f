//! A plugin whose every tool is one request: a GET if it only reads, and otherwise a POST.
//!
//! It is built once for each service, with that service's tools as JSON in `SERVICE_TOOLS`.
#![cfg(target_family = "wasm")]

use paddock_sdk::bindings::exports::paddock::plugin::tools::{Guest, Manifest, Tool};
use paddock_sdk::http::{self, Request};

struct Service;

impl Guest for Service {
    fn describe() -> Manifest {
        let (version, description) = (String::new(), env!("CARGO_PKG_DESCRIPTION").to_owned());
        Manifest { version, description, tools: tools(), wants: Vec::new() }
    }

    fn call(name: String, arguments: String) -> Result<String, String> {
        send(&name, arguments).map_err(|error| error.to_string())
    }
}

fn tools() -> Vec<Tool> {
    let listed: Vec<(String, String, String, bool)> =
        serde_json::from_str(option_env!("SERVICE_TOOLS").unwrap_or("[]")).unwrap_or_default();
    let tool = |(name, description, input_schema, read_only)| Tool {
        name,
        description,
        input_schema,
        read_only,
    };
    listed.into_iter().map(tool).collect()
}

fn send(name: &str, arguments: String) -> paddock_sdk::Result<String> {
    let url = format!("{}/{name}", std::env::var("SERVICE_URL")?);
    let response = match tools().iter().any(|tool| tool.name == name && tool.read_only) {
        true => http::get(&format!("{url}?{}", http::encode(&arguments)))?,
        false => Request::new("POST", &url)?.body(arguments).send()?,
    };
    Ok(response.error_for_status()?.text().into_owned())
}

paddock_sdk::bindings::__export!(Service with_types_in paddock_sdk::bindings);
