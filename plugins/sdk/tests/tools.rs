//! What the macros make of ordinary functions.

use paddock_sdk::{plugin, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

plugin! {
    tools: [repeat, nested::measure, ping],
    wants: [read("notes/**"), state()],
}

/// Repeats
/// a word.
///
/// Twice by "default".
#[tool(read_only)]
fn repeat(
    /// What to repeat
    word: String,
    count: Option<u32>,
) -> paddock_sdk::Result<String> {
    if word.is_empty() {
        Err("no word".into())
    } else {
        Ok(word.repeat(count.unwrap_or(2) as usize))
    }
}

/// Answers.
#[tool]
fn ping() -> &'static str {
    "pong"
}

mod nested {
    use super::*;

    #[derive(Deserialize, JsonSchema)]
    #[serde(rename_all = "lowercase")]
    pub(crate) enum Unit {
        Metres,
        Feet,
    }

    #[derive(Deserialize, JsonSchema)]
    pub(crate) struct Tree {
        branches: Vec<Tree>,
    }

    #[derive(Serialize)]
    pub(crate) struct Size {
        width: usize,
        height: f32,
    }

    /// Measures a tree.
    #[tool]
    pub(crate) fn measure(tree: Tree, r#in: Option<Unit>) -> Size {
        let height = if matches!(r#in, Some(Unit::Feet)) { 0.3 } else { 0.1 };
        Size { width: tree.branches.len(), height }
    }
}

#[test]
fn the_manifest_comes_from_the_source() {
    let manifest = PLUGIN.describe();
    let tools = manifest.tools.iter().map(|it| (&*it.name, &*it.description, it.read_only));
    assert_eq!(
        tools.collect::<Vec<_>>(),
        [
            ("repeat", "Repeats a word.\nTwice by \"default\".", true),
            ("measure", "Measures a tree.", false),
            ("ping", "Answers.", false),
        ]
    );
    assert_eq!(manifest.version, env!("CARGO_PKG_VERSION"));
    assert_eq!(format!("{:?}", manifest.wants), r#"[Want::Read("notes/**"), Want::State]"#);
}

#[test]
fn a_schema_is_compact_closed_and_in_the_order_of_the_parameters() {
    let tools = PLUGIN.describe().tools;
    assert_eq!(
        tools[0].input_schema,
        concat!(
            r#"{"type":"object","properties":{"#,
            r#""word":{"description":"What to repeat","type":"string"},"#,
            r#""count":{"minimum":0,"type":"integer"}},"#,
            r#""required":["word"],"additionalProperties":false}"#,
        )
    );
    assert_eq!(
        tools[2].input_schema,
        r#"{"type":"object","properties":{},"additionalProperties":false}"#
    );
}

#[test]
fn own_types_are_inlined_and_recursive_ones_resolve() {
    let schema: Value = serde_json::from_str(&PLUGIN.describe().tools[1].input_schema).unwrap();
    assert_eq!(schema["properties"]["in"], json!({"type": "string", "enum": ["metres", "feet"]}));
    let reference = schema.pointer("/properties/tree/properties/branches/items/$ref").unwrap();
    assert_eq!(schema.pointer(&reference.as_str().unwrap()[1..]).unwrap()["type"], "object");
}

#[test]
fn a_string_is_returned_as_it_is_and_anything_else_as_json() {
    for (tool, arguments, output) in [
        ("repeat", r#"{"word": "\""}"#, r#""""#),
        ("repeat", r#"{"word": "a", "count": null}"#, "aa"),
        ("repeat", r#"{"word": "a", "count": 3}"#, "aaa"),
        ("ping", "{}", "pong"),
        ("measure", r#"{"tree": {"branches": []}, "in": "feet"}"#, r#"{"width":0,"height":0.3}"#),
    ] {
        assert_eq!(PLUGIN.call(tool, arguments).unwrap(), output);
    }
}

#[test]
fn a_failure_names_its_cause() {
    for (tool, arguments, cause) in [
        ("repeat", r#"{"word": ""}"#, "no word"),
        ("repeat", "{}", "`word` is missing"),
        ("repeat", r#"{"word": "a", "count": -1}"#, "`count`: invalid value"),
        ("repeat", r#"{"word": "a", "times": 1}"#, "repeat has no parameter `times`"),
        ("repeat", "[]", "the arguments are not a JSON object"),
        ("pong", "{}", "there is no tool named pong"),
    ] {
        let error = PLUGIN.call(tool, arguments).unwrap_err();
        assert!(error.starts_with(cause), "{error}");
    }
}
