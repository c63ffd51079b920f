//! Validation errors in the terms that a model needs to correct its call.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema;

const MAX_CHARS: usize = 200;
const MAX_UNKNOWN_FIELDS: usize = 5;

/// One way in which arguments miss their schema. Each part is at most 200 characters and an ellipsis.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mismatch {
    /// Such as `items.0.name`, or `arguments` for the whole.
    pub field: String,
    /// Such as `an integer`.
    pub expected: String,
    /// The value as JSON, or `nothing`.
    pub sent: String,
}

impl Mismatch {
    pub(super) fn new(pointer: &str, expected: String, sent: &Value) -> Self {
        let steps: Vec<_> = pointer
            .split('/')
            .skip(1)
            .map(|step| step.replace("~1", "/").replace("~0", "~"))
            .collect();
        let field = if steps.is_empty() { "arguments".into() } else { excerpt(&steps.join(".")) };
        Self { field, expected: excerpt(&expected), sent: excerpt(&sent.to_string()) }
    }

    /// For arguments that were refused unread.
    pub(super) fn of_whole(expected: String) -> Self {
        Self {
            sent: "arguments that were not checked".into(),
            ..Self::new("", expected, &Value::Null)
        }
    }
}

pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

pub(super) fn explain(
    error: &ValidationError<'_>,
    root: &Value,
    arguments: &Value,
) -> Vec<Mismatch> {
    let pointer = error.instance_path().as_str();
    let sent = arguments.pointer(pointer).unwrap_or(error.instance());
    let (parent, keyword) = error.schema_path().as_str().rsplit_once('/').unwrap_or_default();
    let node = root.pointer(parent).unwrap_or(&Value::Null);
    let child = |name: &str| format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1"));
    let unknown = |name: &String| Mismatch::new(&child(name), no_such_field(node), &sent[name]);

    match error.kind() {
        Kind::Required { property } => {
            let name = property.as_str().unwrap_or_default();
            let expected = format!("{} (required)", summary(root, &node["properties"][name]));
            vec![Mismatch {
                sent: "nothing".into(),
                ..Mismatch::new(&child(name), expected, &Value::Null)
            }]
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            unexpected.iter().take(MAX_UNKNOWN_FIELDS).map(unknown).collect()
        }
        Kind::FalseSchema => match sent.as_object().filter(|_| keyword == "additionalProperties") {
            Some(fields) => fields.keys().take(MAX_UNKNOWN_FIELDS).map(unknown).collect(),
            None => vec![Mismatch::new(pointer, "nothing".into(), sent)],
        },
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            // When just one branch has the right type, as with an optional value, its faults say most.
            let wrong_type = |error: &ValidationError<'_>| {
                matches!(error.kind(), Kind::Type { .. })
                    && error.instance_path().as_str() == pointer
            };
            let mut near = context.iter().filter(|errors| !errors.iter().any(wrong_type));
            match (near.next().and_then(|errors| errors.first()), near.next()) {
                (Some(error), None) => explain(error, root, arguments),
                _ => vec![Mismatch::new(pointer, choices(root, &node[keyword]), sent)],
            }
        }
        kind => vec![Mismatch::new(pointer, expectation(kind, keyword, &node[keyword]), sent)],
    }
}

fn expectation(kind: &Kind, keyword: &str, setting: &Value) -> String {
    match kind {
        Kind::Type { .. } => types(setting),
        Kind::Enum { options } => format!("one of {options}"),
        Kind::Constant { expected_value } => format!("exactly {expected_value}"),
        Kind::Minimum { limit } => format!("at least {limit}"),
        Kind::Maximum { limit } => format!("at most {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("more than {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("less than {limit}"),
        Kind::MinLength { limit } => format!("at least {limit} characters"),
        Kind::MaxLength { limit } => format!("at most {limit} characters"),
        Kind::MinItems { limit } => format!("at least {limit} items"),
        Kind::MaxItems { limit } => format!("at most {limit} items"),
        Kind::Pattern { pattern } => format!("a string that matches {pattern}"),
        Kind::OneOfMultipleValid { .. } => format!("a match for only one of {setting}"),
        _ => format!("a value that meets \"{keyword}\": {setting}"),
    }
}

fn no_such_field(node: &Value) -> String {
    let known = node["properties"].as_object().into_iter().flatten();
    let known: Vec<_> = known.map(|(name, _)| name.as_str()).collect();
    if known.is_empty() {
        return "no such field".into();
    }
    format!("no such field (the fields are {})", known.join(", "))
}

fn choices(root: &Value, branches: &Value) -> String {
    let branches = branches.as_array().into_iter().flatten();
    branches.take(MAX_CHARS).map(|branch| summary(root, branch)).collect::<Vec<_>>().join(" or ")
}

fn summary(root: &Value, node: &Value) -> String {
    let node = schema::referent(root, node).unwrap_or(node);
    match (node.get("const"), node.get("enum"), node.get("required")) {
        (Some(value), ..) => excerpt(&value.to_string()),
        (_, Some(options), _) => excerpt(&format!("one of {options}")),
        (.., Some(required)) => excerpt(&format!("an object with {required}")),
        _ => types(&node["type"]),
    }
}

fn types(setting: &Value) -> String {
    let named = |name: &Value| match name.as_str() {
        Some("null") => "null".to_owned(),
        Some(name @ ("array" | "integer" | "object")) => format!("an {name}"),
        Some(name) => format!("a {name}"),
        None => "a value".to_owned(),
    };
    match setting {
        Value::Array(names) => names.iter().map(named).collect::<Vec<_>>().join(" or "),
        single => named(single),
    }
}
