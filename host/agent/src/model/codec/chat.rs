//! OpenAI's Chat Completions API, as the many servers that offer it really speak it.

use std::ops::ControlFlow;

use serde_json::{Map, Value, json};

use super::chat_calls::{Calls, keep_unknown};
use super::{Decoder, OnText, Settings, cache_details, known, mark_cache, non_empty, update_usage};
use crate::model::conversation::{Echo, Reply, Stop, Usage};
use crate::model::fault::Fault;
use crate::model::history::{Exchange, Message, Request};
use crate::model::json::{fields, filled, items, string};
use crate::model::quirks::MaxTokensField;
use crate::model::sse::Frame;

/// The fields of a message that are not echoed as they came.
const KNOWN: &[&str] = &[
    "role",
    "content",
    "tool_calls",
    "function_call",
    "refusal",
    "annotations",
    "index",
    "token_id",
];

pub(super) fn encode(request: &Request<'_>, settings: &Settings) -> Value {
    let quirks = &settings.quirks;
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(json!({ "role": "system", "content": request.system }));
    }
    for message in &request.messages {
        match message {
            Message::User(text) => messages.push(json!({ "role": "user", "content": text })),
            Message::Assistant { text, calls, echo, .. } => {
                messages.push(assistant(text, calls, echo.unwrap_or(&Value::Null), settings));
                messages.extend(calls.iter().map(
                    |call| json!({ "role": "tool", "tool_call_id": call.id, "content": call.result }),
                ));
            }
        }
    }
    if settings.marks_cache(request) {
        let (system, rest) = messages.split_at_mut(usize::from(!request.system.is_empty()));
        mark_cache(system.first_mut().map(|system| &mut system["content"]), rest);
    }
    let tools = request.tools.iter().map(|tool| {
        let mut offer = json!({ "type": "function", "function": { "name": tool.name, "description": tool.description } });
        offer["function"]["parameters"] = tool.input_schema.clone();
        offer
    });
    let format = request.reply_schema.as_ref().map(|schema| {
        let mut named = json!({ "name": "reply", "schema": schema });
        if settings.strict_schemas && !request.is_loose {
            named["strict"] = true.into();
        }
        json!({ "type": "json_schema", "json_schema": named })
    });
    let cap = match quirks.max_tokens_field {
        Some(MaxTokensField::MaxCompletionTokens) => "max_completion_tokens",
        Some(MaxTokensField::MaxTokens) | None => "max_tokens",
    };
    let count = settings.stream() && quirks.stream_usage != Some(false);
    let mut body = json!({
        "model": settings.model,
        "messages": null,
        "tools": null,
        "response_format": format,
        "temperature": settings.temperature,
        cap: settings.max_tokens,
        "prompt_cache_key": settings.cache_key(request),
        "stream": settings.stream(),
        "stream_options": count.then(|| json!({ "include_usage": true })),
    });
    // The macro would copy the whole conversation.
    body["messages"] = messages.into();
    body["tools"] = non_empty(tools).into();
    body
}

fn assistant(text: &str, calls: &[Exchange<'_>], echo: &Value, settings: &Settings) -> Value {
    let quirks = &settings.quirks;
    let mut message = json!({ "role": "assistant", "content": text });
    fill(&mut message, fields(&echo["message"]));
    if !(settings.is_v1 && calls.is_empty()) {
        fill(&mut message, quirks.message_defaults.iter().flatten());
    }
    let calls = calls.iter().enumerate().map(|(index, call)| {
        let function = json!({ "name": call.name, "arguments": call.arguments.to_string() });
        let mut call = json!({ "id": call.id, "type": "function" });
        call["function"] = function;
        fill(&mut call["function"], fields(&echo["calls"][index]["function"]));
        fill(&mut call, fields(&echo["calls"][index]));
        fill(&mut call, quirks.call_defaults.iter().flatten().filter(|_| index == 0));
        call
    });
    if let Some(calls) = non_empty(calls) {
        message["tool_calls"] = calls.into();
        if text.is_empty() {
            message["content"] = Value::Null;
        }
    }
    message
}

/// Adds the fields that `object` lacks.
fn fill<'a>(object: &mut Value, more: impl Iterator<Item = (&'a String, &'a Value)>) {
    let Value::Object(object) = object else { return };
    for (key, value) in more {
        object.entry(key).or_insert_with(|| value.clone());
    }
}

#[derive(Default)]
pub(super) struct Assembly {
    source: String,
    reply: Reply,
    calls: Calls,
    unknown: Map<String, Value>,
    usage: Usage,
    started: bool,
    ended: bool,
}

impl Assembly {
    pub(super) fn new(source: String) -> Self {
        Self { source, ..Self::default() }
    }

    fn add(&mut self, delta: &Value, whole: bool, on_text: OnText<'_>) -> Result<(), Fault> {
        let parts = items(&delta["content"]);
        let texts =
            parts.iter().map(|part| &part["text"]).chain([&delta["content"], &delta["refusal"]]);
        for text in texts.filter_map(filled) {
            self.reply.text.push_str(text);
            on_text(text);
        }
        if filled(&delta["refusal"]).is_some() {
            self.reply.stop = Stop::Refused;
        }
        let thought = filled(&delta["reasoning_content"]).or(filled(&delta["reasoning"]));
        self.reply.thought.extend(thought);
        let thinking = parts.iter().flat_map(|part| items(&part["thinking"]));
        self.reply.thought.extend(thinking.map(|part| string(&part["text"])));

        for call in items(&delta["tool_calls"]) {
            self.calls.add(call, whole)?;
        }
        if items(&delta["tool_calls"]).is_empty() && delta["function_call"].is_object() {
            self.calls.add(&json!({ "index": 0, "function": delta["function_call"] }), whole)?;
        }
        keep_unknown(&mut self.unknown, delta, KNOWN);
        Ok(())
    }

    fn count(&mut self, usage: &Value) {
        let count = |key| usage[key].as_u64();
        let input = count("prompt_tokens").filter(|input| *input > 0);
        // Gemini counts its thinking in the total alone.
        let rest = count("total_tokens").zip(input).map(|(all, input)| all.saturating_sub(input));
        update_usage(&mut self.usage, input, count("completion_tokens").max(rest));
        let mut cache = cache_details(&usage["prompt_tokens_details"]);
        cache.read = count("prompt_cache_hit_tokens").unwrap_or(cache.read);
        if !cache.is_empty() {
            self.reply.cache = cache;
        }
    }

    fn end(&mut self, reason: &str) -> Result<(), Fault> {
        match reason.to_ascii_lowercase().as_str() {
            _ if self.reply.stop == Stop::Refused => {}
            "length" | "max_tokens" | "model_length" => self.reply.stop = Stop::Cut,
            "content_filter" | "refusal" | "safety" | "sensitive" => {
                self.reply.stop = Stop::Refused
            }
            "error"
            | "abort"
            | "network_error"
            | "insufficient_system_resource"
            | "malformed_function_call" => {
                return Err(Fault::Broken(format!("gave up on the reply ({reason})")));
            }
            _ => {}
        }
        self.ended = true;
        Ok(())
    }
}

impl Decoder for Assembly {
    fn push(&mut self, frame: Frame, on_text: OnText<'_>) -> Result<ControlFlow<()>, Fault> {
        let Frame::Json(frame) = frame else {
            self.ended |= self.started;
            return Ok(ControlFlow::Break(()));
        };
        let choice = &frame["choices"][0];
        if let Some(fault) = Fault::within(choice) {
            return Err(fault);
        }
        self.count(&choice["usage"]);
        self.count(&frame["usage"]);
        // Builds of llama.cpp that give no details say it here.
        self.reply.cache.read =
            frame["timings"]["cache_n"].as_u64().unwrap_or(self.reply.cache.read);
        if choice["delta"].is_object() {
            self.add(&choice["delta"], false, on_text)?;
            self.started = true;
        } else if choice["message"].is_object() && !self.started {
            self.add(&choice["message"], true, on_text)?;
            (self.started, self.ended) = (true, true);
        }
        filled(&choice["finish_reason"]).map_or(Ok(()), |reason| self.end(reason))?;
        Ok(ControlFlow::Continue(()))
    }

    fn finish(self: Box<Self>) -> Result<Reply, Fault> {
        let Self { source, reply, calls, unknown, usage, ended: true, .. } = *self else {
            return Err(Fault::unfinished());
        };
        let (calls, extras): (_, Vec<_>) = calls.finish(reply.stop != Stop::Complete).unzip();
        let has_extras = !unknown.is_empty() || extras.iter().any(|extra| !extra.is_empty());
        let echo = has_extras
            .then(|| Echo { source, data: json!({ "message": unknown, "calls": extras }) });
        Ok(Reply { calls, usage: known(usage), echo, ..reply })
    }
}
