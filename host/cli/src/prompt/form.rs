//! An MCP server's question, field by field.

use console::style;
use paddock_harness::text::{inert_block, inert_line};
use paddock_harness::{Form, FormAnswer};
use serde_json::{Map, Value};

use super::line::read_line;
use crate::os;
use crate::output::NoteHold;

pub(super) async fn fill_in(form: &Form) -> Option<FormAnswer> {
    let hold = NoteHold::take();
    os::discard_typed().ok()?;
    let (mark, server) = (style("?").yellow().bold().for_stderr(), inert_line(&form.server));
    let message = inert_block(&form.message, 4);
    hold.note(&format!(
        "\n{mark} The MCP server `{server}` asks, and gets what you type:\n{}",
        message.trim_end()
    ));
    let prompt = match form.fields().next() {
        Some(_) => "  Fill in its form? [y] yes, [n] no: ",
        None => "  Agree? [y] yes, [n] no: ",
    };
    loop {
        match read_line(prompt).await?.to_lowercase().as_str() {
            "y" | "yes" => {}
            "n" | "no" => return Some(FormAnswer::Declined),
            _ => continue,
        }
        let mut values = Map::new();
        for (name, field) in form.fields() {
            let line =
                read_line(&format!("    {:.300}: ", inert_line(&label(name, field)))).await?;
            values.extend((!line.is_empty()).then(|| (name.clone(), value(&line, field))));
        }
        match form.complete(values.clone()) {
            Ok(_) => return Some(FormAnswer::Filled(values)),
            Err(problem) => hold.note(&format!("  That does not fit: {}", inert_line(&problem))),
        }
    }
}

fn label(name: &str, field: &Value) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let item = field.get("items").unwrap_or(field);
    let listed =
        ["enum", "oneOf", "anyOf"].into_iter().filter_map(|key| item[key].as_array()).flatten();
    let choices: Vec<_> = listed.map(|it| plain(it.get("const").unwrap_or(it))).collect();
    let hints = [
        field["description"].as_str().map(str::to_owned),
        (field["type"] == "boolean").then(|| "y or n".to_owned()),
        (!choices.is_empty()).then(|| choices.join(" | ")),
        (field["type"] == "array").then(|| "with commas between".to_owned()),
        field.get("default").map(|it| format!("default {}", plain(it))),
    ];
    let (title, hints) =
        (field["title"].as_str().unwrap_or(name), Vec::from_iter(hints.into_iter().flatten()));
    if hints.is_empty() { title.to_owned() } else { format!("{title} ({})", hints.join("; ")) }
}

/// Numbers stay text here, since the form converts them.
fn value(line: &str, field: &Value) -> Value {
    match (field["type"].as_str(), line.to_lowercase().as_str()) {
        (Some("boolean"), "y" | "yes" | "true") => true.into(),
        (Some("boolean"), "n" | "no" | "false") => false.into(),
        (Some("array"), _) => line.split(',').map(str::trim).collect(),
        _ => line.into(),
    }
}
