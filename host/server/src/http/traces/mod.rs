//! Sends spans to the collector that the usual `OTEL_*` variables name, as OTLP over HTTP.

mod span;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, mem};

use anyhow::{Context, Result};
use paddock_agent::run::{Event, Run};
use percent_encoding::percent_decode_str;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, redirect};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::error::complain;
use crate::config::Config;
use crate::exit::usage;

const INTERVAL: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(5);
const BATCH: usize = 512;
/// Spans beyond these are dropped, so that a collector that is down cannot fill the memory.
const MAX_PENDING: usize = 16_384;

pub(super) struct Traces {
    url: Url,
    client: Client,
    resource: Value,
    pending: Mutex<Vec<Box<RawValue>>>,
}

impl Traces {
    /// `None` unless an endpoint is set.
    pub(super) fn from_env() -> Result<Option<Self>> {
        let base = variable("OTEL_EXPORTER_OTLP_ENDPOINT");
        let below = base.map(|base| format!("{}/v1/traces", base.trim_end_matches('/')));
        let Some(url) = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT").or(below) else {
            return Ok(None);
        };
        let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.filter(|_| setting("PROTOCOL").as_deref() != Some("grpc")).ok_or_else(|| {
            usage(
                "traces go over HTTP, not gRPC; set OTEL_EXPORTER_OTLP_ENDPOINT to a URL such as \
                 http://127.0.0.1:4318, and OTEL_EXPORTER_OTLP_PROTOCOL to http/json",
            )
        })?;
        let headers = headers(&setting("HEADERS").unwrap_or_default()).ok_or_else(|| {
            usage("OTEL_EXPORTER_OTLP_HEADERS must look like name=value,name=value")
        })?;
        let client = crate::http::client(&url).default_headers(headers).timeout(TIMEOUT);
        let client = client.redirect(redirect::Policy::none()).build();
        let service = json!({
            "service.name": variable("OTEL_SERVICE_NAME").as_deref().unwrap_or("paddock"),
            "service.version": env!("CARGO_PKG_VERSION"),
        });
        Ok(Some(Self {
            url,
            client: client.context("cannot set up the client for traces")?,
            resource: json!({ "attributes": span::attributes(&service) }),
            pending: Mutex::default(),
        }))
    }

    pub(super) fn observe(&self, run: &Run, event: &Event, config: &Config) {
        let span = span::ended_by(run, event, config).and_then(|span| to_raw_value(&span).ok());
        let mut pending = self.pending();
        if pending.len() < MAX_PENDING {
            pending.extend(span);
        }
    }

    /// Sends what has gathered every second, and once more at the `end`.
    pub(super) async fn export_until(&self, end: &CancellationToken) {
        let mut goes_on = true;
        while goes_on {
            goes_on = end.run_until_cancelled(sleep(INTERVAL)).await.is_some();
            let spans = mem::take(&mut *self.pending());
            for batch in spans.chunks(BATCH) {
                if let Err(cause) = self.post(batch).await.map_err(reqwest::Error::without_url) {
                    complain(format!(
                        "spans were lost: {cause}; check OTEL_EXPORTER_OTLP_ENDPOINT"
                    ));
                    break;
                }
            }
        }
    }

    async fn post(&self, spans: &[Box<RawValue>]) -> reqwest::Result<()> {
        let scope = json!({ "scope": { "name": "paddock" }, "spans": spans });
        let body =
            json!({ "resourceSpans": [{ "resource": self.resource, "scopeSpans": [scope] }] });
        self.client.post(self.url.clone()).json(&body).send().await?.error_for_status().map(drop)
    }

    fn pending(&self) -> MutexGuard<'_, Vec<Box<RawValue>>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// The exporter's setting for traces, or else for all signals.
fn setting(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn headers(list: &str) -> Option<HeaderMap> {
    let header = |pair: &str| {
        let (name, value) = pair.split_once('=')?;
        let value = Vec::from_iter(percent_decode_str(value.trim()));
        Some((HeaderName::try_from(name.trim()).ok()?, HeaderValue::try_from(value).ok()?))
    };
    list.split(',').filter(|pair| !pair.trim().is_empty()).map(header).collect()
}
