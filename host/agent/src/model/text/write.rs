//! What the text protocol says to a model.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::{UNPARSED_SOURCE, pattern, prompt};
use crate::model::ToolSpec;
use crate::model::conversation::{Prompt, Reply, ToolCall, ToolResult, Turn};
use crate::model::history::{Request, or_placeholder, valid_arguments};
use crate::model::json::{fields, items, spaced, string};
use crate::tool::normalize_name;

/// The form of reply that we ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::model) enum Form {
    /// Calls in `<tool_call>` tags, as most small models were trained to write, and prose answers.
    Tagged,
    /// One JSON object, which the server holds to a schema.
    Json(Schema),
}

/// What a server can take of a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::model) enum Schema {
    /// A branch for each tool.
    Unions,
    /// One object, in which the arguments may be any object.
    Flat,
    /// One object with every field required and none open, so the arguments are JSON in a string.
    Strict,
}

/// The conversation as plain turns, with the tools described in the system message.
pub(in crate::model) fn request<'a>(prompt: &'a Prompt<'_>, form: Form) -> Request<'a> {
    let form = if prompt.tools.is_empty() { Form::Tagged } else { form };
    let mut request = Request::new(system(prompt, form), &[]);
    if let Form::Json(schema) = form {
        request.reply_schema = Some(reply_schema(prompt.tools, schema));
    }
    for turn in &prompt.turns {
        match turn {
            Turn::User(text) => request.push_user(text),
            Turn::Answer(text) => request.push_assistant(answer(text, form)),
            Turn::Step { reply, results } => {
                request.push_assistant(step(reply, form));
                for (call, result) in reply.calls.iter().zip(results) {
                    request.push_user(&observation(call, result));
                }
                // Without it, a small model tends to copy the result back.
                if !results.is_empty() {
                    request.push_user(prompt!("next"));
                }
            }
        }
    }
    request
}

pub(in crate::model) fn correction(problem: &str, tools: &[ToolSpec], form: Form) -> String {
    let example = tools.first().map_or_else(
        || json!({ "name": "tool_name", "arguments": {} }),
        |tool| json!({ "name": tool.name, "arguments": example_arguments(&tool.input_schema) }),
    );
    prompt!("correction")
        .replace("{call}", &calls(vec![example], form))
        .replace("{problem}", &inert(problem))
}

fn system<'a>(prompt: &Prompt<'a>, form: Form) -> Cow<'a, str> {
    if prompt.tools.is_empty() {
        return prompt.system.into();
    }
    let tools = prompt.tools.iter().map(|tool| {
        let function = json!({ "name": tool.name, "description": tool.description, "parameters": tool.input_schema });
        json!({ "type": "function", "function": function })
    });
    let template = if form == Form::Tagged { prompt!("tagged") } else { prompt!("json") };
    let protocol = template.replace("{tools}", &inert(&spaced(&tools.collect())));
    format!("{}\n\n{protocol}", prompt.system.trim_end()).trim_start().to_owned().into()
}

fn answer(text: &str, form: Form) -> Cow<'_, str> {
    if form == Form::Tagged || text.is_empty() {
        text.into()
    } else {
        spaced(&json!({ "answer": text })).into()
    }
}

/// Whatever form the model used, it is shown the one that we ask for.
fn step(reply: &Reply, form: Form) -> Cow<'_, str> {
    if let Some(echo) = reply.echo.as_ref().filter(|echo| echo.source == UNPARSED_SOURCE) {
        return string(&echo.data).into();
    }
    if reply.calls.is_empty() {
        return answer(&reply.text, form);
    }
    let call = |call: &ToolCall| json!({ "name": normalize_name(&call.name), "arguments": valid_arguments(call) });
    let calls = calls(reply.calls.iter().map(call).collect(), form);
    if reply.text.is_empty() { calls.into() } else { format!("{}\n{calls}", reply.text).into() }
}

fn calls(calls: Vec<Value>, form: Form) -> String {
    match form {
        Form::Tagged => format!("<tool_call>{}</tool_call>", spaced(&calls.into())),
        Form::Json(_) => calls.iter().map(spaced).collect::<Vec<_>>().join("\n"),
    }
}

/// A result between fences of quotes, which are longer than any run of quotes in it. Shown tags
/// instead, a small model copies them into its reply and invents a result to fill them.
fn observation(call: &ToolCall, result: &ToolResult<'_>) -> String {
    let template = if result.failed { prompt!("failure") } else { prompt!("result") };
    let output = inert(or_placeholder(&result.text));
    let longest_run = output.split(|c| c != '"').map(str::len).fold(2, usize::max);
    template
        .replace("{name}", &normalize_name(&call.name))
        .replace("{fence}", &"\"".repeat(longest_run + 1))
        .replace("{output}", &output)
}

/// Tool output travels in the user's turn. So it must hold neither the protocol's tags, nor the
/// tokens with which chat templates begin a turn.
pub(in crate::model) fn inert(text: &str) -> Cow<'_, str> {
    let markup = pattern!(
        r"(?x) < ( [^[:alnum:]<]* (?i-u: tool_ | tools\b ) | [|｜] | /?s> | (?:start|end)_of_turn | </?SYS>> )
             | \[ ( /? (?: INST | SYSTEM_PROMPT | TOOL_[A-Z]+ ) \] )"
    );
    markup.replace_all(text, |found: &regex::Captures<'_>| {
        let (first, rest) = found[0].split_at(1);
        format!("{}{rest}", if first == "<" { "&lt;" } else { "&#91;" })
    })
}

fn reply_schema(tools: &[ToolSpec], schema: Schema) -> Value {
    let object = |properties: Value, required: &[&str]| json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
    let text = json!({ "type": "string" });
    let name = json!({ "type": "string", "enum": tools.iter().map(|tool| &tool.name).collect::<Vec<_>>() });
    if schema == Schema::Strict {
        let field = |kind: &Value, about: &str| json!({ "anyOf": [kind, { "type": "null" }], "description": about });
        let properties = json!({
            "name": field(&name, prompt!("strict-name")),
            "arguments": field(&text, prompt!("strict-arguments")),
            "answer": field(&text, prompt!("strict-answer")),
        });
        return object(properties, &["name", "arguments", "answer"]);
    }
    if schema == Schema::Flat {
        return object(json!({ "name": name, "arguments": any_object(), "answer": text }), &[]);
    }
    let calls = tools.iter().map(|tool| {
        let properties =
            json!({ "name": { "const": tool.name }, "arguments": outline(&tool.input_schema) });
        object(properties, &["name", "arguments"])
    });
    json!({ "anyOf": calls.chain([object(json!({ "answer": text }), &["answer"])]).collect::<Vec<_>>() })
}

fn any_object() -> Value {
    json!({ "type": "object", "additionalProperties": true })
}

/// The names and simple types of the parameters. Servers compile the schema into a grammar, and
/// one pattern or reference that they cannot compile would fail every request.
fn outline(schema: &Value) -> Value {
    let simple = |property: &Value| match string(&property["type"]) {
        "string" if !items(&property["enum"]).is_empty() => json!({ "enum": property["enum"] }),
        name @ ("string" | "integer" | "number" | "boolean") => json!({ "type": name }),
        _ => json!({}),
    };
    let properties: Map<_, _> =
        fields(&schema["properties"]).map(|(name, sub)| (name.clone(), simple(sub))).collect();
    if properties.is_empty() {
        return any_object();
    }
    let required =
        items(&schema["required"]).iter().filter(|name| properties.contains_key(string(name)));
    json!({ "type": "object", "required": required.collect::<Vec<_>>(), "properties": properties })
}

fn example_arguments(schema: &Value) -> Map<String, Value> {
    let example = |property: &Value| match string(&property["type"]) {
        _ if !property["enum"][0].is_null() => property["enum"][0].clone(),
        "integer" | "number" => json!(1),
        "boolean" => json!(true),
        "array" => json!([]),
        "object" => json!({}),
        _ => json!("value"),
    };
    let required = items(&schema["required"]).iter().map(string);
    required.map(|name| (name.to_owned(), example(&schema["properties"][name]))).collect()
}
