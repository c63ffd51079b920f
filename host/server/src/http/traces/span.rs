//! Events as OTLP spans, in the GenAI conventions. They hold no prompt, argument or result.
//!
//! Ids are hashes of run ids, so the spans of one tree join up whichever workers sent them.

use jiff::Timestamp;
use paddock_agent::model::{ModelConfig, Preset, Provider};
use paddock_agent::run::{Call, CallStatus, Event, Run, Status, Step};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::config::Config;
use crate::serve::metrics::names_a_tool;

const INTERNAL: u8 = 1;
const CLIENT: u8 = 3;
const FAILED: u8 = 2;

struct Span<'a> {
    operation: &'static str,
    /// The model, tool or agent.
    subject: &'a str,
    /// What tells it from the other spans of its run. The run's own has none.
    part: Option<String>,
    times: (Timestamp, Timestamp),
    error: Option<String>,
    attributes: Value,
}

/// The span that `event` ends, if any.
pub(super) fn ended_by(run: &Run, event: &Event, config: &Config) -> Option<Value> {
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
    Some(span.into_json(run, provider(model)))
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
            subject: &step.model,
            part: Some(format!("step {number}")),
            times: (step.requested, step.replied),
            error: None,
            attributes: json!({
                "gen_ai.request.model": step.model,
                "gen_ai.usage.input_tokens": step.usage.input,
                "gen_ai.usage.output_tokens": step.usage.output,
                "paddock.cost": step.cost,
                "paddock.retries": step.faults.len(),
            }),
        }
    }

    fn of_call(call: &'a Call) -> Option<Self> {
        let name = if names_a_tool(call.outcome.as_ref()?) { &*call.name } else { "" };
        Some(Self {
            operation: "execute_tool",
            subject: name,
            part: Some(format!("call {}", call.id)),
            times: (call.began.or(call.ended)?, call.ended?),
            error: (call.status() != CallStatus::Ok).then(|| call.status().to_string()),
            attributes: json!({
                "gen_ai.tool.name": name,
                "gen_ai.tool.call.id": call.id.to_string(),
                "gen_ai.tool.type": "function",
                "paddock.plugin": call.beginning.as_ref().map(|it| &it.plugin),
            }),
        })
    }

    fn of_run(run: &Run, agent: &'a str) -> Self {
        Self {
            operation: "invoke_agent",
            subject: agent,
            part: None,
            times: (run.started, run.updated),
            error: (run.status() != Status::Finished).then(|| run.status().to_string()),
            attributes: json!({
                "gen_ai.agent.name": agent,
                "gen_ai.usage.input_tokens": run.usage.input,
                "gen_ai.usage.output_tokens": run.usage.output,
                "paddock.cost": run.cost,
                "paddock.release": run.start.release,
            }),
        }
    }

    fn into_json(self, run: &Run, provider: &str) -> Value {
        let Self { operation, subject, part, times: (start, end), error, attributes: mut all } =
            self;
        let (own, parent) = match part {
            Some(part) => (format!("{} {part}", run.id), Some(&run.id)),
            None => (run.id.clone(), run.start.parent.as_ref()),
        };
        all["gen_ai.operation.name"] = operation.into();
        all["gen_ai.provider.name"] = provider.into();
        all["gen_ai.conversation.id"] = json!(run.start.session);
        all["paddock.run_id"] = json!(run.id);
        all["error.type"] = json!(error);
        json!({
            "traceId": id(run.root(), 16),
            "spanId": id(&own, 8),
            "parentSpanId": parent.map(|parent| id(parent, 8)).unwrap_or_default(),
            "name": format!("{operation} {subject}").trim_end(),
            "kind": if operation == "chat" { CLIENT } else { INTERNAL },
            "startTimeUnixNano": start.as_nanosecond().to_string(),
            "endTimeUnixNano": end.as_nanosecond().to_string(),
            "attributes": attributes(&all),
            "status": { "code": error.map_or(0, |_| FAILED) },
        })
    }
}

fn id(of: &str, bytes: usize) -> String {
    hex::encode(&Sha256::digest(of)[..bytes])
}

/// The members of `object` as OTLP has them, less those that are null.
pub(super) fn attributes(object: &Value) -> Vec<Value> {
    let attribute = |(key, value): (&String, &Value)| {
        let value = match value {
            Value::String(text) => json!({ "stringValue": text }),
            Value::Number(number) if number.is_f64() => json!({ "doubleValue": number }),
            Value::Number(number) => json!({ "intValue": number.to_string() }),
            _ => return None,
        };
        Some(json!({ "key": key, "value": value }))
    };
    object.as_object().into_iter().flatten().filter_map(attribute).collect()
}
