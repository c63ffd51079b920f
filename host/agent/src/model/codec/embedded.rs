//! The messages that the embedded model's chat template is given.
//!
//! SmolLM3's template leaves past calls out, and shows a result as if the user had said it. So both
//! are written into the text here, in the tags that the model was trained on.

use serde_json::{Value, json};

use super::{Settings, non_empty};
use crate::model::history::{Message, Request};
use crate::model::json::{spaced, string};
use crate::model::text::inert;
use crate::prompts::say;

pub(super) fn encode(request: &Request<'_>, settings: &Settings) -> Value {
    let said = |role: &str, content: &str| json!({ "role": role, "content": content });
    let mut messages = Vec::new();
    if !request.system.is_empty() {
        messages.push(said("system", &request.system));
    }
    for message in &request.messages {
        match message {
            Message::User(text) => match messages.last_mut().filter(|it| it["role"] == "tool") {
                // The template shows both as the user's, and the sides should take turns.
                Some(results) => {
                    *results = said("tool", &format!("{}\n{text}", string(&results["content"])))
                }
                None => messages.push(said("user", text)),
            },
            Message::Assistant { text, calls, .. } => {
                let written = calls.iter().map(|call| {
                    let call = json!({ "name": call.name, "arguments": call.arguments });
                    say!("embedded/call", call = spaced(&call))
                });
                let remark = (!text.is_empty()).then(|| text.to_string());
                let parts: Vec<_> = remark.into_iter().chain(written).collect();
                messages.push(said("assistant", &parts.join("\n")));
                let results = calls.iter().map(|call| {
                    say!("embedded/result", name = call.name, output = inert(call.result))
                });
                let results: Vec<_> = results.collect();
                messages.extend((!calls.is_empty()).then(|| said("tool", &results.join("\n"))));
            }
        }
    }
    let tools = request.tools.iter().map(
        |tool| json!({ "name": tool.name, "description": tool.description, "parameters": tool.input_schema }),
    );
    let mut body = json!({
        "model": settings.model,
        "tools": non_empty(tools),
        "temperature": settings.temperature,
        "max_tokens": settings.max_tokens,
    });
    body["messages"] = messages.into();
    body
}
