//! Events as spans, in the GenAI conventions. They hold no prompt, argument or result.
//!
//! Ids are hashes of run ids, so the spans of one tree join up whichever workers sent them.

use std::array;
use std::time::UNIX_EPOCH;

use jiff::Timestamp;
use opentelemetry::trace::{self, SpanContext, SpanId, SpanKind, TraceFlags, TraceId, TraceState};
use opentelemetry::{InstrumentationScope, KeyValue, Value};
use opentelemetry_sdk::trace::{SpanData, SpanEvents, SpanLinks};
use paddock_agent::model::{ModelConfig, Preset, Provider};
use paddock_agent::run::{Call, CallStatus, Event, Run, Status, Step};
use paddock_harness::config::Config;
use sha2::{Digest, Sha256};

use crate::http::metrics::names_a_tool;

/// What differs between the spans of a step, a call and a run.
struct Span<'a> {
    operation: &'static str,
    kind: SpanKind,
    /// The name of the model, tool or agent.
    subject: &'a str,
    /// What tells this span from the others of its run, such as `step 2`. The run's own has none.
    part: Option<String>,
    times: (Timestamp, Timestamp),
    error: Option<String>,
    attributes: Vec<Option<KeyValue>>,
}

/// The span that `event` ends, if any.
pub(super) fn ended_by(run: &Run, event: &Event, config: &Config) -> Option<SpanData> {
    let span = match event {
        Event::Replied { .. } => Span::of_step(run.steps.len(), run.steps.last()?),
        Event::Observed(id, _) => Span::of_call(run.call(*id)?)?,
        Event::Stopped(_) if run.status() != Status::Waiting => {
            Span::of_run(run, config.project.as_deref().unwrap_or("paddock"))
        }
        _ => return None,
    };
    let is_it = |model: &&ModelConfig| model.model_name.as_deref() == Some(span.subject);
    let model = config.model.flatten().into_iter().find(is_it).unwrap_or(&config.model);
    Some(span.into_data(run, provider(model)))
}

/// The conventions' name for whoever serves `model`, or else for the API that it has.
fn provider(model: &ModelConfig) -> &'static str {
    match (model.preset, model.provider) {
        (Some(Preset::Anthropic), _) | (_, Some(Provider::Anthropic)) => "anthropic",
        (Some(Preset::Gemini), _) => "gcp.gemini",
        (Some(Preset::Deepseek), _) => "deepseek",
        (_, Some(Provider::Script)) => "script",
        _ => "openai",
    }
}

impl<'a> Span<'a> {
    fn of_step(number: usize, step: &'a Step) -> Self {
        Self {
            operation: "chat",
            kind: SpanKind::Client,
            subject: &step.model,
            part: Some(format!("step {number}")),
            times: (step.requested, step.replied),
            error: None,
            attributes: vec![
                text("gen_ai.request.model", &step.model),
                count("gen_ai.usage.input_tokens", step.usage.input),
                count("gen_ai.usage.output_tokens", step.usage.output),
                optional("paddock.cost", step.cost),
                count("paddock.retries", step.faults.len()),
            ],
        }
    }

    fn of_call(call: &'a Call) -> Option<Self> {
        let name = if names_a_tool(call.outcome.as_ref()?) { &*call.name } else { "" };
        Some(Self {
            operation: "execute_tool",
            kind: SpanKind::Internal,
            subject: name,
            part: Some(format!("call {}", call.id)),
            times: (call.began.or(call.ended)?, call.ended?),
            error: (call.status() != CallStatus::Ok).then(|| call.status().to_string()),
            attributes: vec![
                text("gen_ai.tool.name", name),
                text("gen_ai.tool.call.id", &call.id.to_string()),
                text("gen_ai.tool.type", "function"),
                optional("paddock.plugin", call.beginning.as_ref().map(|it| it.plugin.clone())),
            ],
        })
    }

    fn of_run(run: &Run, agent: &'a str) -> Self {
        Self {
            operation: "invoke_agent",
            kind: SpanKind::Internal,
            subject: agent,
            part: None,
            times: (run.started, run.updated),
            error: (run.status() != Status::Finished).then(|| run.status().to_string()),
            attributes: vec![
                text("gen_ai.agent.name", agent),
                count("gen_ai.usage.input_tokens", run.usage.input),
                count("gen_ai.usage.output_tokens", run.usage.output),
                optional("paddock.cost", run.cost),
                optional("paddock.release", run.start.release.clone()),
            ],
        }
    }

    fn into_data(self, run: &Run, provider: &str) -> SpanData {
        let Self { operation, kind, subject, part, times: (start, end), error, attributes } = self;
        let (own, parent) = match part {
            Some(part) => (format!("{} {part}", run.id), Some(&run.id)),
            None => (run.id.clone(), run.start.parent.as_ref()),
        };
        let status = if error.is_some() { trace::Status::error("") } else { trace::Status::Unset };
        let common = [
            text("gen_ai.operation.name", operation),
            text("gen_ai.provider.name", provider),
            optional("gen_ai.conversation.id", run.start.session.clone()),
            text("paddock.run_id", &run.id),
            optional("error.type", error),
        ];
        SpanData {
            span_context: SpanContext::new(
                TraceId::from_bytes(hash(run.root())),
                SpanId::from_bytes(hash(&own)),
                TraceFlags::SAMPLED,
                false,
                TraceState::NONE,
            ),
            parent_span_id: parent.map_or(SpanId::INVALID, |id| SpanId::from_bytes(hash(id))),
            parent_span_is_remote: false,
            span_kind: kind,
            name: format!("{operation} {subject}").trim_end().to_owned().into(),
            start_time: start.try_into().unwrap_or(UNIX_EPOCH),
            end_time: end.try_into().unwrap_or(UNIX_EPOCH),
            attributes: attributes.into_iter().chain(common).flatten().collect(),
            dropped_attributes_count: 0,
            events: SpanEvents::default(),
            links: SpanLinks::default(),
            status,
            instrumentation_scope: InstrumentationScope::builder("paddock").build(),
        }
    }
}

/// The first `N` bytes of the SHA-256 of `name`.
fn hash<const N: usize>(name: &str) -> [u8; N] {
    let digest = Sha256::digest(name);
    array::from_fn(|index| digest[index])
}

fn text(key: &'static str, value: &str) -> Option<KeyValue> {
    optional(key, Some(value.to_owned()))
}

fn count(key: &'static str, value: impl TryInto<i64>) -> Option<KeyValue> {
    optional(key, value.try_into().ok())
}

fn optional(key: &'static str, value: Option<impl Into<Value>>) -> Option<KeyValue> {
    value.map(|value| KeyValue::new(key, value))
}
