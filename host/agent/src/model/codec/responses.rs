//! OpenAI's Responses API, used without state on the server: reasoning comes back encrypted, and
//! goes out again with the next request.

use std::ops::ControlFlow;

use serde_json::{Value, json};

use super::{
    Decoder, OnText, Settings, arguments, cache_details, call, check_parts, known, non_empty,
};
use crate::model::conversation::{Echo, Reply, Stop, Usage};
use crate::model::fault::Fault;
use crate::model::history::{Exchange, Message, Request};
use crate::model::json::{filled, items, string};
use crate::model::sse::Frame;

pub(super) fn encode(request: &Request<'_>, settings: &Settings) -> Value {
    let mut input = Vec::new();
    for message in &request.messages {
        match message {
            Message::User(text) => input.push(json!({ "role": "user", "content": text })),
            Message::Assistant { text, calls, echo, .. } => {
                input.extend(assistant(text, calls, *echo));
                input.extend(calls.iter().map(
                    |call| json!({ "type": "function_call_output", "call_id": call.id, "output": call.result }),
                ));
            }
        }
    }
    // This API defaults to strict schemas, in which no parameter can be optional.
    let tools = request.tools.iter().map(|tool| {
        json!({
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.input_schema,
            "strict": false,
        })
    });
    let format = request.reply_schema.as_ref().map(
        |schema| json!({ "format": { "type": "json_schema", "name": "reply", "schema": schema, "strict": settings.strict_schemas && !request.is_loose } }),
    );
    let encrypted = settings.quirks.encrypted_reasoning != Some(false);
    let mut body = json!({
        "model": settings.model,
        "instructions": (!request.system.is_empty()).then_some(&request.system),
        "input": null,
        "tools": non_empty(tools),
        "text": format,
        "temperature": settings.temperature,
        "max_output_tokens": settings.max_tokens,
        "prompt_cache_key": settings.cache_key(request),
        "store": false,
        "include": encrypted.then_some(["reasoning.encrypted_content"]),
        "stream": settings.stream(),
    });
    body["input"] = input.into();
    body
}

/// An echo holds the output items in their order. A call keeps its item id, which ties it to the
/// reasoning before it.
fn assistant(text: &str, calls: &[Exchange<'_>], echo: Option<&Value>) -> Vec<Value> {
    let mut calls = calls.iter().map(|call| {
        let arguments = call.arguments.to_string();
        json!({ "type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments })
    });
    let plain = (!text.is_empty()).then(|| json!({ "role": "assistant", "content": text }));
    let output = echo.map_or(plain.as_slice(), items).iter().filter_map(|item| {
        if item["type"] != "function_call" {
            return Some(item.clone());
        }
        let mut call = calls.next()?;
        if let Some(id) = filled(&item["id"]) {
            call["id"] = id.into();
        }
        Some(call)
    });
    let mut output: Vec<_> = output.collect();
    output.extend(calls);
    output
}

#[derive(Default)]
pub(super) struct Assembly {
    source: String,
    output: Vec<Value>,
    streamed: String,
    /// Whether the message that is streaming is a remark on the way, and not the answer.
    in_commentary: bool,
    response: Option<Value>,
}

impl Assembly {
    pub(super) fn new(source: String) -> Self {
        Self { source, ..Self::default() }
    }

    fn end(&mut self, response: Value) -> Result<ControlFlow<()>, Fault> {
        if let Some(fault) = Fault::within(&response) {
            return Err(fault);
        }
        if !matches!(string(&response["status"]), "completed" | "incomplete" | "") {
            return Err(Fault::unfinished());
        }
        // Some servers leave the output out of the last event, and some send only that event.
        if items(&response["output"]).len() > self.output.len() {
            self.output = items(&response["output"]).to_vec();
        }
        self.response = Some(response);
        check_parts(self.output.len()).map(ControlFlow::Break)
    }
}

impl Decoder for Assembly {
    fn push(&mut self, frame: Frame, on_text: OnText<'_>) -> Result<ControlFlow<()>, Fault> {
        let Frame::Json(event) = frame else { return Ok(ControlFlow::Break(())) };
        match string(&event["type"]) {
            "response.output_item.added" => {
                self.in_commentary = event["item"]["phase"] == "commentary"
            }
            "response.output_text.delta" | "response.refusal.delta" if !self.in_commentary => {
                self.streamed.push_str(string(&event["delta"]));
                on_text(string(&event["delta"]));
            }
            "response.output_item.done" => self.output.push(event["item"].clone()),
            "response.completed" | "response.incomplete" => {
                return self.end(event["response"].clone());
            }
            "response.failed" => {
                return Err(Fault::within(&event["response"]).unwrap_or_else(Fault::unfinished));
            }
            "" if event["output"].is_array() => return self.end(event),
            _ => {}
        }
        check_parts(self.output.len()).map(ControlFlow::Continue)
    }

    fn finish(self: Box<Self>) -> Result<Reply, Fault> {
        let Self { source, mut output, streamed, response, .. } = *self;
        let response = response.ok_or_else(Fault::unfinished)?;
        let count = |key| response["usage"][key].as_u64().unwrap_or(0);
        let stop = match string(&response["incomplete_details"]["reason"]) {
            "content_filter" => Stop::Refused,
            "" if response["status"] != "incomplete" => Stop::Complete,
            _ => Stop::Cut,
        };
        let usage = known(Usage { input: count("input_tokens"), output: count("output_tokens") });
        let cache = cache_details(&response["usage"]["input_tokens_details"]);
        let mut reply = Reply { stop, usage, cache, ..Reply::default() };
        let has_answer = output.iter().any(|item| item["phase"] == "final_answer");
        for (at, item) in output.iter().enumerate() {
            let start = reply.text.len();
            read(item, at + 1 == output.len(), &mut reply);
            if has_answer && item["phase"] == "commentary" {
                reply.thought.push_str(&reply.text.split_off(start));
            }
        }
        if reply.text.is_empty() && !streamed.is_empty() {
            return Ok(Reply { text: streamed, ..reply });
        }

        // The API refuses reasoning that nothing follows, or that it would have to look up.
        let is_reasoning = |item: &Value| item["type"] == "reasoning";
        while output.pop_if(|item| is_reasoning(item)).is_some() {}
        let stands_alone = |item: &Value| {
            filled(&item["encrypted_content"]).is_some() || !items(&item["content"]).is_empty()
        };
        if !output.iter().filter(|item| is_reasoning(item)).all(stands_alone) {
            // An item's id would lead the server to the reasoning that is left out.
            output.retain(|item| !is_reasoning(item));
            for item in output.iter_mut().filter_map(Value::as_object_mut) {
                item.shift_remove("id");
            }
        }
        if output.iter().any(|item| is_reasoning(item) || item["phase"].is_string()) {
            reply.echo = Some(Echo { source, data: output.into() });
        }
        Ok(reply)
    }
}

fn read(item: &Value, last: bool, reply: &mut Reply) {
    let parts = items(&item["summary"]).iter().chain(items(&item["content"]));
    match string(&item["type"]) {
        "reasoning" => reply.thought.extend(parts.map(|part| string(&part["text"]))),
        "message" => {
            for part in parts {
                reply.text.extend([string(&part["text"]), string(&part["refusal"])]);
                if part["type"] == "refusal" {
                    reply.stop = Stop::Refused;
                }
            }
        }
        "function_call" => {
            let cut = item["status"] == "incomplete" || (last && reply.stop != Stop::Complete);
            reply.calls.push(call(
                &item["name"],
                &item["call_id"],
                arguments(item["arguments"].clone(), cut),
            ));
        }
        _ => {}
    }
}
