//! A conversation made fit for any server: ids paired, names and arguments valid, no empty turns.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Value, json};

use super::ToolSpec;
use super::conversation::{Arguments, Prompt, Reply, ToolCall, ToolResult, Turn};
use super::settings::Settings;
use crate::tool::normalize_name;

/// OpenAI's limit, which is the lowest.
const MAX_ID_BYTES: usize = 40;
const NO_OUTPUT: &str = include_str!("../../prompts/text-protocol/no-output.md");

/// What a codec encodes.
pub(super) struct Request<'a> {
    pub system: Cow<'a, str>,
    pub tools: &'a [ToolSpec],
    pub messages: Vec<Message<'a>>,
    /// The JSON Schema that the reply must follow.
    pub reply_schema: Option<Value>,
    /// Whether that schema is beyond the server's strict mode.
    pub is_loose: bool,
    /// Groups the requests that start alike. `None` for one that no later request will extend.
    pub cache_key: Option<&'a str>,
}

pub(super) enum Message<'a> {
    User(String),
    Assistant {
        text: Cow<'a, str>,
        calls: Vec<Exchange<'a>>,
        /// Present only if it came from the model that is being asked.
        echo: Option<&'a Value>,
        /// The hash of the conversation that the echo's thinking blocks are bound to.
        binding: Option<&'a str>,
    },
}

/// A call and its result, which cannot be parted.
pub(super) struct Exchange<'a> {
    pub id: String,
    pub name: String,
    /// Always an object.
    pub arguments: Value,
    pub result: &'a str,
    pub failed: bool,
}

impl<'a> Request<'a> {
    pub(super) fn new(system: Cow<'a, str>, tools: &'a [ToolSpec]) -> Self {
        Self {
            system,
            tools,
            messages: Vec::new(),
            reply_schema: None,
            is_loose: false,
            cache_key: None,
        }
    }

    pub(super) fn native(prompt: &'a Prompt<'_>, settings: &Settings) -> Self {
        let mut request = Self::new(prompt.system.into(), prompt.tools);
        let mut ids = HashSet::new();
        for turn in &prompt.turns {
            match turn {
                Turn::User(text) => request.push_user(text),
                Turn::Answer(text) => request.push_assistant(text.as_ref().into()),
                Turn::Step { reply, results } => {
                    let calls = exchanges(reply, results, &mut ids);
                    let echo = reply.echo.as_ref().filter(|echo| echo.source == settings.source);
                    let echo = echo.filter(|_| settings.quirks.echo != Some(false));
                    if !calls.is_empty() || !reply.text.trim().is_empty() {
                        let (text, echo) =
                            (reply.text.as_str().into(), echo.map(|echo| &echo.data));
                        let binding = reply.binding.as_deref();
                        request.messages.push(Message::Assistant { text, calls, echo, binding });
                    }
                }
            }
        }
        request
    }

    /// Neighbours are merged, since many chat templates insist that the sides take turns.
    pub(super) fn push_user(&mut self, text: &str) {
        match self.messages.last_mut() {
            Some(Message::User(_)) if text.trim().is_empty() => {}
            Some(Message::User(earlier)) => earlier.extend(["\n\n", text]),
            _ => self.messages.push(Message::User(or_placeholder(text).into())),
        }
    }

    pub(super) fn push_assistant(&mut self, text: Cow<'a, str>) {
        if !text.trim().is_empty() {
            self.messages.push(Message::Assistant {
                text,
                calls: Vec::new(),
                echo: None,
                binding: None,
            });
        }
    }
}

/// Servers reject empty text.
pub(super) fn or_placeholder(text: &str) -> &str {
    if text.trim().is_empty() { NO_OUTPUT.trim_end() } else { text }
}

/// Servers parse the history too, so what was cut or malformed goes back as `{}`.
pub(super) fn valid_arguments(call: &ToolCall) -> Value {
    match &call.arguments {
        Arguments::Json(arguments) if arguments.is_object() => arguments.clone(),
        _ => json!({}),
    }
}

fn exchanges<'a>(
    reply: &Reply,
    results: &'a [ToolResult<'_>],
    ids: &mut HashSet<String>,
) -> Vec<Exchange<'a>> {
    let exchange = |(call, result): (&ToolCall, &'a ToolResult<'_>)| {
        let theirs = call.wire_id.as_deref().filter(|id| is_usable(id));
        let spares = (ids.len()..).map(|number| format!("call_{number}"));
        let mut candidates =
            theirs.into_iter().chain([result.id.as_str()]).map(str::to_owned).chain(spares);
        Exchange {
            id: candidates.find(|id| ids.insert(id.clone())).unwrap_or_default(),
            name: normalize_name(&call.name),
            arguments: valid_arguments(call),
            result: or_placeholder(&result.text),
            failed: result.failed,
        }
    };
    reply.calls.iter().zip(results).map(exchange).collect()
}

/// Whether every provider would accept the id.
fn is_usable(id: &str) -> bool {
    let plain = id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    plain && (1..=MAX_ID_BYTES).contains(&id.len())
}
