//! The wire formats. Each has a pure encoder, and a decoder that is fed frame by frame.
//!
//! Decoders read loose JSON, not typed structs, because servers leave out, null and retype fields
//! at will, and one odd field must not cost a whole reply.

mod anthropic;
mod binding;
mod chat;
mod chat_calls;
mod embedded;
mod responses;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow;

use serde_json::{Value, json};

pub(super) use self::binding::binding;
use super::conversation::{Arguments, CacheUsage, Reply, ToolCall, Usage, arguments};
use super::fault::Fault;
use super::history::Request;
use super::json::{filled, items, string};
use super::settings::{Caching, Settings};
use super::sse::Frame;

/// Of calls, or of blocks, in one reply.
const MAX_PARTS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    Chat,
    Responses,
    Anthropic,
    /// The plain messages that the embedded model's chat template is given.
    Embedded,
}

impl Settings {
    fn stream(&self) -> bool {
        self.quirks.stream != Some(false)
    }

    fn cache_key<'a>(&self, request: &Request<'a>) -> Option<&'a str> {
        request.cache_key.filter(|_| self.caching == Caching::Key)
    }

    fn marks_cache(&self, request: &Request<'_>) -> bool {
        request.cache_key.is_some() && self.caching == Caching::Marks
    }
}

pub(super) type OnText<'a> = &'a mut (dyn FnMut(&str) + Send);

/// Assembles one reply from a stream's events, or from one whole document.
pub(super) trait Decoder: Send {
    /// Breaks when nothing more is to come.
    fn push(&mut self, frame: Frame, on_text: OnText<'_>) -> Result<ControlFlow<()>, Fault>;

    /// Fails unless the server has said that the reply is complete.
    fn finish(self: Box<Self>) -> Result<Reply, Fault>;
}

impl Codec {
    pub(super) fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
            Self::Anthropic => "/messages",
            Self::Embedded => "embedded",
        }
    }

    /// A field that is `null` at the top of the body is to be left out.
    pub(super) fn encode(self, request: &Request<'_>, settings: &Settings) -> Value {
        match self {
            Self::Chat => chat::encode(request, settings),
            Self::Responses => responses::encode(request, settings),
            Self::Anthropic => anthropic::encode(request, settings),
            Self::Embedded => embedded::encode(request, settings),
        }
    }

    pub(super) fn decoder(self, settings: &Settings) -> Box<dyn Decoder> {
        let source = settings.source.clone();
        match self {
            Self::Chat | Self::Embedded => Box::new(chat::Assembly::new(source)),
            Self::Responses => Box::new(responses::Assembly::new(source)),
            Self::Anthropic => Box::new(anthropic::Assembly::new(source)),
        }
    }
}

fn call(name: &Value, id: &Value, arguments: Arguments) -> ToolCall {
    ToolCall { name: string(name).into(), arguments, wire_id: filled(id).map(str::to_owned) }
}

/// Counts are running totals, and zero means that the server did not count.
fn update_usage(usage: &mut Usage, input: Option<u64>, output: Option<u64>) {
    usage.input = input.filter(|&count| count > 0).unwrap_or(usage.input);
    usage.output = output.filter(|&count| count > 0).unwrap_or(usage.output);
}

/// The counts in OpenAI's `prompt_tokens_details` or `input_tokens_details`.
fn cache_details(details: &Value) -> CacheUsage {
    let count = |key| details[key].as_u64().unwrap_or(0);
    CacheUsage { read: count("cached_tokens"), written: count("cache_write_tokens") }
}

/// Marks the system prompt, and the end of the conversation for the next request to start from.
/// `messages` have the role `assistant` or another, and a text or a list of blocks as `content`.
fn mark_cache(system: Option<&mut Value>, messages: &mut [Value]) {
    /// The server looks for an earlier entry only so many blocks before a mark.
    const LOOKBACK: usize = 20;

    let mark = |content: &mut Value| {
        if content.is_string() {
            *content = json!([{ "type": "text", "text": content.take() }]);
        }
        if let Some(block) = content.as_array_mut().and_then(|blocks| blocks.last_mut()) {
            block["cache_control"] = json!({ "type": "ephemeral" });
        }
    };
    system.into_iter().for_each(mark);
    let reply = messages.iter().rposition(|message| message["role"] == "assistant").unwrap_or(0);
    let (earlier, added) = messages.split_at_mut(reply);
    let blocks = |it: &Value| items(&it["content"]).len().max(1) + items(&it["tool_calls"]).len();
    let far_back =
        earlier.last_mut().filter(|_| added.iter().map(blocks).sum::<usize>() >= LOOKBACK);
    far_back.into_iter().chain(added.last_mut()).for_each(|it| mark(&mut it["content"]));
}

fn known(usage: Usage) -> Option<Usage> {
    (usage.input > 0).then_some(usage)
}

fn check_parts(count: usize) -> Result<(), Fault> {
    if count > MAX_PARTS {
        return Err(Fault::Unusable(format!("sent a reply of over {MAX_PARTS} calls or blocks")));
    }
    Ok(())
}

/// Servers reject an empty list of tools.
fn non_empty(items: impl Iterator<Item = Value>) -> Option<Vec<Value>> {
    Some(items.collect::<Vec<_>>()).filter(|items| !items.is_empty())
}
