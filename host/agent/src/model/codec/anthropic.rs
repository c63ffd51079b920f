//! Anthropic's Messages API.

use std::ops::ControlFlow;

use serde_json::{Map, Value, json};

use super::{
    Decoder, OnText, Settings, arguments, call, check_parts, known, non_empty, update_usage,
};
use crate::model::conversation::{Echo, Reply, Stop, Usage};
use crate::model::fault::Fault;
use crate::model::history::{Exchange, Message, Request};
use crate::model::json::{append, filled, items, string};
use crate::model::sse::Frame;

pub(super) fn encode(request: &Request<'_>, settings: &Settings) -> Value {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    let mut push = |role, blocks: Vec<Value>| match turns.last_mut() {
        Some((last, earlier)) if *last == role => earlier.extend(blocks),
        _ if blocks.is_empty() => {}
        _ => turns.push((role, blocks)),
    };
    for message in &request.messages {
        match message {
            Message::User(text) => push("user", vec![json!({ "type": "text", "text": text })]),
            Message::Assistant { text, calls, echo } => {
                push("assistant", assistant(text, calls, *echo));
                push("user", calls.iter().map(result).collect());
            }
        }
    }
    let messages =
        turns.into_iter().map(|(role, content)| json!({ "role": role, "content": content }));
    let tools = request.tools.iter().map(
        |tool| json!({ "name": tool.name, "description": tool.description, "input_schema": tool.input_schema }),
    );
    let format = request.reply_schema.as_ref();
    let mut body = json!({
        "model": settings.model,
        "system": (!request.system.trim().is_empty()).then_some(&request.system),
        "messages": null,
        "tools": non_empty(tools),
        "output_config": format.map(|schema| json!({ "format": { "type": "json_schema", "schema": schema } })),
        "temperature": settings.temperature,
        "max_tokens": settings.max_tokens,
        "stream": settings.stream(),
    });
    body["messages"] = messages.collect();
    body
}

/// An echo holds the blocks in their order, with a gap where each call goes.
fn assistant(text: &str, calls: &[Exchange<'_>], echo: Option<&Value>) -> Vec<Value> {
    let mut calls = calls
        .iter()
        .map(|call| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments }));
    let plain = [json!({ "type": "text", "text": text })];
    let blocks =
        echo.map_or(&plain[..], items).iter().filter_map(|block| match string(&block["type"]) {
            "tool_use" => calls.next(),
            "text" if string(&block["text"]).trim().is_empty() => None,
            _ => Some(block.clone()),
        });
    let mut blocks: Vec<_> = blocks.collect();
    blocks.extend(calls);
    blocks
}

fn result(call: &Exchange<'_>) -> Value {
    json!({ "type": "tool_result", "tool_use_id": call.id, "content": call.result, "is_error": call.failed })
}

#[derive(Default)]
pub(super) struct Assembly {
    source: String,
    blocks: Vec<Block>,
    stop: Stop,
    usage: Usage,
    cache_read: u64,
    cache_written: u64,
    ended: bool,
}

struct Block {
    index: Option<u64>,
    fields: Map<String, Value>,
    input: String,
}

impl Assembly {
    pub(super) fn new(source: String) -> Self {
        Self { source, ..Self::default() }
    }

    fn start(
        &mut self,
        index: Option<u64>,
        block: &Value,
        on_text: OnText<'_>,
    ) -> Result<(), Fault> {
        on_text(string(&block["text"]));
        let fields = block.as_object().cloned().unwrap_or_default();
        self.blocks.push(Block { index, fields, input: String::new() });
        check_parts(self.blocks.len())
    }

    fn add(&mut self, index: Option<u64>, delta: &Value, on_text: OnText<'_>) -> Result<(), Fault> {
        let block = self.blocks.iter_mut().rfind(|block| index.is_none() || block.index == index);
        let block =
            block.ok_or_else(|| Fault::Broken("continued a block that it had not begun".into()))?;
        for key in ["text", "thinking"] {
            if let Some(more) = filled(&delta[key]) {
                append(&mut block.fields, key, more);
            }
        }
        if let Some(signature) = filled(&delta["signature"]) {
            block.fields.insert("signature".into(), signature.into());
        }
        block.input.push_str(string(&delta["partial_json"]));
        on_text(string(&delta["text"]));
        Ok(())
    }

    fn note(&mut self, message: &Value, usage: &Value) {
        match string(&message["stop_reason"]) {
            "max_tokens" | "model_context_window_exceeded" => self.stop = Stop::Cut,
            "refusal" => self.stop = Stop::Refused,
            _ => {}
        }
        let count = |key| usage[key].as_u64();
        update_usage(&mut self.usage, count("input_tokens"), count("output_tokens"));
        self.cache_read = self.cache_read.max(count("cache_read_input_tokens").unwrap_or(0));
        self.cache_written =
            self.cache_written.max(count("cache_creation_input_tokens").unwrap_or(0));
    }
}

impl Decoder for Assembly {
    fn push(&mut self, frame: Frame, on_text: OnText<'_>) -> Result<ControlFlow<()>, Fault> {
        let Frame::Json(event) = frame else { return Ok(ControlFlow::Break(())) };
        let index = event["index"].as_u64();
        match string(&event["type"]) {
            "message_start" => self.note(&event["message"], &event["message"]["usage"]),
            "content_block_start" => self.start(index, &event["content_block"], on_text)?,
            "content_block_delta" => self.add(index, &event["delta"], on_text)?,
            "message_delta" => self.note(&event["delta"], &event["usage"]),
            "message_stop" => self.ended = true,
            _ if event["content"].is_array() => {
                items(&event["content"])
                    .iter()
                    .try_for_each(|block| self.start(None, block, on_text))?;
                self.note(&event, &event["usage"]);
                self.ended = true;
            }
            _ => {}
        }
        Ok(if self.ended { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    fn finish(self: Box<Self>) -> Result<Reply, Fault> {
        if !self.ended {
            return Err(Fault::unfinished());
        }
        let input =
            self.usage.input.saturating_add(self.cache_read).saturating_add(self.cache_written);
        let mut reply = Reply {
            stop: self.stop,
            usage: known(Usage { input, ..self.usage }),
            ..Reply::default()
        };
        let (count, mut echo) = (self.blocks.len(), Vec::new());
        for (at, Block { fields, input, .. }) in self.blocks.into_iter().enumerate() {
            let mut block = Value::Object(fields);
            let cut = reply.stop != Stop::Complete && at + 1 == count;
            reply.text.push_str(string(&block["text"]));
            reply.thought.push_str(string(&block["thinking"]));
            if block["type"] == "tool_use" {
                let sent = if input.is_empty() { block["input"].take() } else { input.into() };
                reply.calls.push(call(&block["name"], &block["id"], arguments(sent, cut)));
                block = json!({ "type": "tool_use" });
            } else if let Ok(input) = serde_json::from_str(&input) {
                block["input"] = input;
            }
            // Thinking that was cut has no signature, and would be refused.
            if !(cut && block["type"] == "thinking" && filled(&block["signature"]).is_none()) {
                echo.push(block);
            }
        }
        if echo.iter().any(|block| block["type"] != "text" && block["type"] != "tool_use") {
            reply.echo = Some(Echo { source: self.source, data: echo.into() });
        }
        Ok(reply)
    }
}
