//! Tells what a JSON value in a reply means, whichever of the usual key names it uses.

use serde_json::{Map, Value, json};

use crate::model::ToolSpec;
use crate::model::conversation::{ToolCall, arguments};

/// Keys that hardly occur except in a call.
const TOOL_KEYS: &[&str] = &["tool", "toolname", "functionname"];
/// Keys that also occur in data.
const NAME_KEYS: &[&str] = &["action", "function", "name"];
const ARGUMENT_KEYS: &[&str] =
    &["args", "arguments", "params", "parameters", "input", "actioninput", "toolinput", "toolargs"];
const WRAPPER_KEYS: &[&str] =
    &["toolcalls", "toolcall", "functioncall", "calls", "function", "action", "tool"];
const ANSWER_KEYS: &[&str] = &["answer", "finalanswer"];
const THOUGHT_KEYS: &[&str] = &["thought", "thoughts", "thinking", "reasoning"];

pub(super) enum Shape {
    /// `sure` is false if the value might as well be data, such as `{"name": …, "params": …}`
    /// without a known tool.
    Calls {
        calls: Vec<ToolCall>,
        sure: bool,
    },
    Answer(String),
    /// Meant as a call, but no call.
    Botched,
    Data,
}

/// A value's meaning, and the reasoning that it holds.
pub(super) fn of(value: &Value, tools: &[ToolSpec]) -> (Shape, String) {
    let thought = value.as_object().and_then(|map| Keys::new(map).get(THOUGHT_KEYS)?.as_str());
    (shape(value, tools), thought.unwrap_or_default().to_owned())
}

fn shape(value: &Value, tools: &[ToolSpec]) -> Shape {
    match value {
        Value::Object(map) => of_object(&Keys::new(map), tools),
        Value::Array(items) => {
            items.iter().map(|item| shape(item, tools)).reduce(join).unwrap_or(Shape::Data)
        }
        _ => Shape::Data,
    }
}

/// A list is run whole or not at all.
fn join(first: Shape, second: Shape) -> Shape {
    match (first, second) {
        (Shape::Calls { mut calls, sure }, Shape::Calls { calls: more, sure: also }) => {
            calls.extend(more);
            Shape::Calls { calls, sure: sure || also }
        }
        (Shape::Calls { sure: true, .. } | Shape::Botched, _)
        | (_, Shape::Calls { sure: true, .. } | Shape::Botched) => Shape::Botched,
        _ => Shape::Data,
    }
}

fn of_object(keys: &Keys<'_>, tools: &[ToolSpec]) -> Shape {
    let text = |names| keys.get(names).and_then(Value::as_str).filter(|text| !text.is_empty());
    let (explicit, sent) = (text(TOOL_KEYS), keys.get(ARGUMENT_KEYS));
    let name = explicit.or_else(|| text(NAME_KEYS));
    let is_known = tools.iter().any(|tool| Some(tool.name.as_str()) == name);
    let says_final = |name: Option<&str>| {
        matches!(name.map(fold).as_deref(), Some("final" | "finalanswer" | "answer"))
    };

    if !is_known && (says_final(name) || says_final(text(&["type"]))) {
        let nested = sent.and_then(|sent| sent.get("answer")).or(sent);
        if let Some(answer) = keys.get(ANSWER_KEYS).or(keys.get(&["content", "text"])).or(nested) {
            return as_answer(answer);
        }
    }
    match (name, keys.get(WRAPPER_KEYS).filter(|inner| !inner.is_string()), keys.get(ANSWER_KEYS)) {
        (Some(name), ..) if sent.is_some() || (is_known && keys.are_all_ours()) => {
            if !is_known && explicit.is_none() && !keys.are_all_ours() {
                return Shape::Data;
            }
            let arguments = arguments(sent.cloned().unwrap_or_else(|| json!({})), false);
            let call = ToolCall { name: name.to_owned(), arguments, wire_id: None };
            Shape::Calls { calls: vec![call], sure: is_known || explicit.is_some() }
        }
        (Some(_), ..) if is_known && (explicit.is_some() || keys.get(&["action"]).is_some()) => {
            Shape::Botched
        }
        _ if !keys.are_all_ours() => Shape::Data,
        (None, Some(inner), _) if *inner != json!([]) => shape(inner, tools),
        (None, _, Some(answer)) => as_answer(answer),
        _ if keys.get(TOOL_KEYS).is_some() || keys.get(&["args", "arguments"]).is_some() => {
            Shape::Botched
        }
        _ => Shape::Data,
    }
}

fn as_answer(answer: &Value) -> Shape {
    Shape::Answer(answer.as_str().map_or_else(|| answer.to_string(), str::to_owned))
}

/// An object's fields, with `Tool_Name` and `toolName` taken for one key and `null` for absent.
struct Keys<'a>(Vec<(String, &'a Value)>);

impl<'a> Keys<'a> {
    fn new(map: &'a Map<String, Value>) -> Self {
        Self(
            map.iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| (fold(key), value))
                .collect(),
        )
    }

    fn get(&self, names: &[&str]) -> Option<&'a Value> {
        names
            .iter()
            .find_map(|name| self.0.iter().find(|(key, _)| key == name))
            .map(|&(_, value)| value)
    }

    /// Whether every key belongs to the protocol.
    fn are_all_ours(&self) -> bool {
        let ours = [
            TOOL_KEYS,
            NAME_KEYS,
            ARGUMENT_KEYS,
            WRAPPER_KEYS,
            ANSWER_KEYS,
            THOUGHT_KEYS,
            &["type", "id"],
        ];
        self.0.iter().all(|(key, _)| ours.iter().any(|names| names.contains(&key.as_str())))
    }
}

fn fold(key: &str) -> String {
    key.replace(['_', '-', ' '], "").to_lowercase()
}
