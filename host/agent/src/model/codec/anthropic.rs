//! Anthropic's Messages API.

use std::ops::ControlFlow;

use serde_json::{Map, Value, json};

use super::binding::Prefix;
use super::{
    Decoder, OnText, Settings, arguments, call, check_parts, known, mark_cache, non_empty,
    update_usage,
};
use crate::model::conversation::{CacheUsage, Echo, Reply, Stop, Usage};
use crate::model::fault::Fault;
use crate::model::history::{Exchange, Message, Request};
use crate::model::json::{append, filled, items, string};
use crate::model::sse::Frame;

pub(super) fn encode(request: &Request<'_>, settings: &Settings) -> Value {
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
    let mut messages = messages(request, settings, Prefix::new(&body["system"], &body["tools"]));
    if settings.marks_cache(request) {
        mark_cache(Some(&mut body["system"]), &mut messages);
    }
    body["messages"] = messages.into();
    body
}

/// A reply keeps its thinking only while all before it is what the model was sent. Earlier thinking
/// is part of that, so the blocks that remain never have a gap between them.
fn messages(request: &Request<'_>, settings: &Settings, mut prefix: Prefix) -> Vec<Value> {
    let is_bound = |it: &Message<'_>| matches!(it, Message::Assistant { binding: Some(_), .. });
    let any_bound = request.messages.iter().any(is_bound);
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for message in &request.messages {
        let (own, user) = match message {
            Message::User(text) => (Vec::new(), vec![json!({ "type": "text", "text": text })]),
            Message::Assistant { text, calls, echo, binding } => {
                let mut own = assistant(text, calls, *echo);
                if !settings.is_v1 && binding.is_none_or(|binding| binding != prefix.hash()) {
                    own.retain(|block| !string(&block["type"]).ends_with("thinking"));
                }
                (own, calls.iter().map(result).collect())
            }
        };
        for (role, blocks) in [("assistant", own), ("user", user)] {
            blocks.iter().filter(|_| any_bound).for_each(|block| prefix.add(role, block));
            match turns.last_mut() {
                Some((last, earlier)) if *last == role => earlier.extend(blocks),
                _ if blocks.is_empty() => {}
                _ => turns.push((role, blocks)),
            }
        }
    }
    let message = |(role, content): (&str, Vec<Value>)| {
        let mut message = json!({ "role": role });
        message["content"] = content.into();
        message
    };
    turns.into_iter().map(message).collect()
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
    /// Why the reply was refused.
    explanation: String,
    usage: Usage,
    cache: CacheUsage,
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
            "refusal" | "schema_enforcement_failed" => self.stop = Stop::Refused,
            _ => {}
        }
        if let Some(explanation) = filled(&message["stop_details"]["explanation"]) {
            explanation.clone_into(&mut self.explanation);
        }
        let count = |key| usage[key].as_u64();
        update_usage(&mut self.usage, count("input_tokens"), count("output_tokens"));
        self.cache.read = self.cache.read.max(count("cache_read_input_tokens").unwrap_or(0));
        self.cache.written =
            self.cache.written.max(count("cache_creation_input_tokens").unwrap_or(0));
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
            self.usage.input.saturating_add(self.cache.read).saturating_add(self.cache.written);
        let mut reply = Reply {
            stop: self.stop,
            usage: known(Usage { input, ..self.usage }),
            cache: self.cache,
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
        if reply.stop == Stop::Refused && !self.explanation.is_empty() {
            reply.text = self.explanation;
        }
        if echo.iter().any(|block| block["type"] != "text" && block["type"] != "tool_use") {
            reply.echo = Some(Echo { source: self.source, data: echo.into() });
        }
        Ok(reply)
    }
}
