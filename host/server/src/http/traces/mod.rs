//! Sends spans to an OpenTelemetry collector, in batches.

mod exporter;
mod span;

use std::mem;
use std::time::Duration;

use anyhow::Result;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SpanData, SpanExporter as _};
use paddock_agent::run::{Event, Run};
use paddock_harness::config::Config;
use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::log::Log;

const INTERVAL: Duration = Duration::from_secs(1);
const BATCH: usize = 512;
/// Spans beyond these are dropped, so that a collector that is down cannot fill the memory.
const MAX_PENDING: usize = 16_384;

/// The spans that wait to be sent.
///
/// The SDK's batch processor is not used, because it exports from a thread outside Tokio and
/// reports failures only to its own log.
pub(super) struct Traces {
    exporter: SpanExporter,
    pending: Mutex<Vec<SpanData>>,
}

impl Traces {
    /// `None` unless an `OTEL_*` variable names an endpoint.
    pub(super) fn from_env() -> Result<Option<Self>> {
        Ok(exporter::from_env()?.map(|exporter| Self { exporter, pending: Mutex::default() }))
    }

    /// Queues the span that `event` ends, if any.
    pub(super) fn observe(&self, run: &Run, event: &Event, config: &Config) {
        let Some(span) = span::ended_by(run, event, config) else { return };
        let mut pending = self.pending.lock();
        if pending.len() < MAX_PENDING {
            pending.push(span);
        }
    }

    /// Sends the queued spans every second, and once more at the `end`.
    pub(super) async fn export_until(&self, end: &CancellationToken, log: &Log) {
        let mut goes_on = true;
        while goes_on {
            goes_on = end.run_until_cancelled(sleep(INTERVAL)).await.is_some();
            if let Err(cause) = self.flush().await {
                log.warn_once(format!(
                    "spans were lost: {cause}; check OTEL_EXPORTER_OTLP_ENDPOINT"
                ));
            }
        }
    }

    /// Empties the queue. When a batch fails, those after it are dropped too.
    async fn flush(&self) -> OTelSdkResult {
        let spans = mem::take(&mut *self.pending.lock());
        for batch in spans.chunks(BATCH) {
            self.exporter.export(batch.to_vec()).await?;
        }
        Ok(())
    }
}
