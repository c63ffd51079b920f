//! Sets up the OTLP exporter from the standard `OTEL_*` variables.
//!
//! The exporter can read them itself, but it ignores a setting that it cannot use. Here such a
//! setting stops the start. No error shows a value, since a URL or a header may hold a key.

use std::env;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use opentelemetry::KeyValue;
use opentelemetry_http::{Bytes, HttpClient, HttpError, Request, Response};
use opentelemetry_otlp::{Protocol, RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SpanExporter as _;
use paddock_harness::error::usage;
use percent_encoding::percent_decode_str;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(5);

/// `None` unless an endpoint is set.
pub(super) fn from_env() -> Result<Option<SpanExporter>> {
    let Some(Setting { name, value, for_traces }) = Setting::read("ENDPOINT") else {
        return Ok(None);
    };
    let bad_endpoint =
        || usage(format!("{name} is not an HTTP URL; set it to one such as http://127.0.0.1:4318"));
    let url = if for_traces { value } else { format!("{}/v1/traces", value.trim_end_matches('/')) };
    let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or_else(bad_endpoint)?;
    let mut exporter = SpanExporter::builder()
        .with_http()
        .with_protocol(protocol()?)
        .with_http_client(Client::new(&url, headers()?)?)
        .with_endpoint(url)
        .with_retry_policy(RetryPolicy::disabled())
        .build()
        // With a client and a protocol given, only the endpoint can be refused.
        .map_err(|_| bad_endpoint())?;
    exporter.set_resource(&resource());
    Ok(Some(exporter))
}

fn protocol() -> Result<Protocol> {
    match Setting::read("PROTOCOL") {
        Some(Setting { name, value, .. }) if value.eq_ignore_ascii_case("grpc") => Err(usage(
            format!("traces go over HTTP, not gRPC; set {name} to http/protobuf or http/json"),
        )),
        Some(Setting { value, .. }) if value.eq_ignore_ascii_case("http/json") => {
            Ok(Protocol::HttpJson)
        }
        _ => Ok(Protocol::HttpBinary),
    }
}

fn headers() -> Result<HeaderMap> {
    let Some(Setting { name, value, .. }) = Setting::read("HEADERS") else {
        return Ok(HeaderMap::new());
    };
    let pairs = value.split(',').filter(|pair| !pair.trim().is_empty());
    let headers: Option<HeaderMap> = pairs.map(header).collect();
    headers.ok_or_else(|| usage(format!("{name} must look like name=value,name=value")))
}

fn header(pair: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = pair.split_once('=')?;
    let value = Vec::from_iter(percent_decode_str(value.trim()));
    Some((HeaderName::try_from(name.trim()).ok()?, HeaderValue::try_from(value).ok()?))
}

fn resource() -> Resource {
    Resource::builder_empty()
        .with_service_name(variable("OTEL_SERVICE_NAME").unwrap_or_else(|| "paddock".to_owned()))
        .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")))
        .build()
}

/// One of the exporter's variables that is set.
struct Setting {
    name: String,
    value: String,
    /// Whether it is the `_TRACES_` form, which wins over the one for all signals.
    for_traces: bool,
}

impl Setting {
    fn read(suffix: &str) -> Option<Self> {
        let read =
            |name: String, for_traces| Some(Self { value: variable(&name)?, name, for_traces });
        read(format!("OTEL_EXPORTER_OTLP_TRACES_{suffix}"), true)
            .or_else(|| read(format!("OTEL_EXPORTER_OTLP_{suffix}"), false))
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Carries the exporter's requests, with Paddock's TLS and proxy settings.
#[derive(Debug)]
struct Client(reqwest::Client);

impl Client {
    fn new(url: &Url, headers: HeaderMap) -> Result<Self> {
        let client = paddock_harness::http::client(url)
            .default_headers(headers)
            .timeout(TIMEOUT)
            .redirect(redirect::Policy::none())
            .build();
        client.map(Self).context("cannot set up the client for traces")
    }
}

#[async_trait]
impl HttpClient for Client {
    /// Returns the status alone. The body is left unread, so its size does not matter.
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (head, body) = request.into_parts();
        // Unlike `Request::try_from`, this turns a password in the URL into basic authentication.
        let request = self.0.request(head.method, head.uri.to_string());
        let reply = request.headers(head.headers).body(body).send().await?;
        Ok(Response::builder().status(reply.status()).body(Bytes::new())?)
    }
}
