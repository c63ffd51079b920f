//! From a tool's command line to its JSON arguments.

use std::iter::Peekable;
use std::slice::Iter;

use serde_json::{Map, Value};

use crate::messages;
use crate::schema::{Schema, type_of};

/// Whether the command line asks for the tool's description.
pub(crate) fn wants_help(schema: &Schema, args: &[String]) -> bool {
    matches!(args, [only] if only == "-h" || only == "--help" && schema.parameter("help").is_none())
}

/// The JSON object that `args` stand for. `stdin` is used only when they are a single `-`.
pub(crate) fn to_json(schema: &Schema, args: &[String], stdin: &[u8]) -> Result<String, String> {
    match args {
        [only] if only == "-" => checked(&String::from_utf8_lossy(stdin), "stdin"),
        [only] if only.trim_start().starts_with('{') => checked(only, "the argument"),
        _ => Parser { schema, args: args.iter().peekable(), object: Map::new() }.parse(),
    }
}

/// The text is passed on as it is, so that long numbers keep their digits.
fn checked(text: &str, source: &str) -> Result<String, String> {
    match serde_json::from_str::<Map<String, Value>>(text) {
        Ok(_) => Ok(text.trim().to_owned()),
        Err(error) => Err(format!("{source} is not one JSON object: {error}")),
    }
}

struct Parser<'a> {
    schema: &'a Schema,
    args: Peekable<Iter<'a, String>>,
    object: Map<String, Value>,
}

impl Parser<'_> {
    fn parse(mut self) -> Result<String, String> {
        let mut positional: Vec<&String> = Vec::new();
        while let Some(arg) = self.args.next() {
            match arg.strip_prefix("--") {
                Some("") => positional.extend(&mut self.args),
                Some(flag) => self.flag(flag)?,
                None => positional.push(arg),
            }
        }
        match (&positional[..], &self.schema.required()[..]) {
            ([], _) => {}
            ([value], [name]) if !self.object.contains_key(*name) => self.set(name, value)?,
            ([.., value], _) => {
                return Err(format!(
                    "`{value:.100}` has no flag. Write --NAME VALUE, and quote a value with \
                     spaces. {}",
                    self.known_flags()
                ));
            }
        }
        Ok(Value::Object(self.object).to_string())
    }

    fn flag(&mut self, flag: &str) -> Result<(), String> {
        if let Some((name, value)) = flag.split_once('=') {
            return self.set(name, value);
        }
        if self.is_boolean(flag) {
            let value = self.args.next_if(|next| *next == "true" || *next == "false");
            return self.set(flag, value.map_or("true", String::as_str));
        }
        if self.schema.parameter(flag).is_none()
            && let Some(name) = flag.strip_prefix("no-").filter(|name| self.is_boolean(name))
        {
            return self.set(name, "false");
        }
        let is_flag = |arg: &str| {
            arg.strip_prefix("--").is_some_and(|name| self.schema.parameter(name).is_some())
        };
        match self.args.next_if(|next| !is_flag(next)) {
            Some(value) => self.set(flag, value),
            None if self.schema.parameter(flag).is_some() => Err(format!("--{flag} needs a value")),
            None => self.set(flag, "true"),
        }
    }

    fn set(&mut self, flag: &str, text: &str) -> Result<(), String> {
        let (name, part) = match self.schema.parameter(flag) {
            Some((name, part)) => (name.as_str(), part),
            None if self.schema.is_open() => (flag, &Value::Null),
            None => return Err(format!("there is no --{flag:.100}. {}", self.known_flags())),
        };
        let types = self.schema.types(part);
        let value = match typed(text, &types) {
            Err(_) if types.contains(&"array") => {
                let item = typed(text, &self.schema.types(self.schema.items(part)));
                item.map(|item| Value::Array(vec![item]))
            }
            value => value,
        };
        match (self.object.get_mut(name), value.map_err(|error| format!("--{flag} {error}"))?) {
            (None, value) => drop(self.object.insert(name.to_owned(), value)),
            (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
            (Some(_), _) => return Err(format!("--{flag} is given twice")),
        }
        Ok(())
    }

    fn is_boolean(&self, flag: &str) -> bool {
        self.schema.parameter(flag).is_some_and(|(_, part)| self.schema.types(part) == ["boolean"])
    }

    fn known_flags(&self) -> String {
        let flags: Vec<String> =
            self.schema.parameters().map(|(name, _)| format!("--{name}")).collect();
        format!("Flags: {}.", messages::list(&flags))
    }
}

/// Reads `text` as JSON where that gives one of `types`, and otherwise as a string.
fn typed(text: &str, types: &[&str]) -> Result<Value, String> {
    let allows = |name: &str| types.is_empty() || types.contains(&name);
    let fits = |value: &Value| match type_of(value) {
        "string" => false,
        "integer" => allows("integer") || allows("number"),
        name => allows(name),
    };
    match serde_json::from_str(text).ok().filter(fits) {
        Some(value) => Ok(value),
        None if allows("string") => Ok(text.into()),
        // JSON has no leading zeros, but `date +%m` prints them.
        None => (text.parse::<i64>().ok().map(Value::from).filter(fits))
            .ok_or_else(|| format!("takes {}, not `{text:.100}`", types.join(" or "))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema() -> Schema {
        let schema = json!({ "required": ["order_id"], "properties": {
            "order_id": { "type": "string" },
            "count": { "type": ["integer", "null"] },
            "price": { "anyOf": [{ "type": "number" }, { "type": "null" }] },
            "rush": { "type": "boolean" },
            "tags": { "type": "array", "items": { "type": "string" } },
            "to": { "type": "object" },
        }});
        Schema::parse(&schema.to_string())
    }

    fn parse(line: &str) -> Result<Value, String> {
        let args: Vec<String> = line.split_whitespace().map(str::to_owned).collect();
        let text = to_json(&schema(), &args, br#"{"count": 9}"#)?;
        Ok(serde_json::from_str(&text).unwrap())
    }

    #[test]
    fn each_form_gives_an_object() {
        for (line, expected) in [
            ("", json!({})),
            ("-", json!({ "count": 9 })),
            (r#"{"count":1}"#, json!({ "count": 1 })),
            ("--order-id 12 --count=08", json!({ "order_id": "12", "count": 8 })),
            ("--order_id=a=b --price -1.5", json!({ "order_id": "a=b", "price": -1.5 })),
            ("--rush A1", json!({ "rush": true, "order_id": "A1" })),
            ("--rush false", json!({ "rush": false })),
            ("--no-rush -- --x", json!({ "rush": false, "order_id": "--x" })),
            (r#"--tags 1 --tags ["b","c"]"#, json!({ "tags": ["1", "b", "c"] })),
            (r#"--to {"a":1}"#, json!({ "to": { "a": 1 } })),
        ] {
            assert_eq!(parse(line), Ok(expected), "{line}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (line, expected) in [
            ("{a}", "the argument is not one JSON object"),
            ("--colour red", "there is no --colour. Flags: --count, --order_id,"),
            ("--count many", "--count takes integer, not `many`"),
            ("--order-id --rush", "--order-id needs a value"),
            ("--count 1 --count 2", "--count is given twice"),
            ("a b", "`b` has no flag"),
            ("--order-id a b", "`b` has no flag"),
        ] {
            let message = parse(line).unwrap_err();
            assert!(message.starts_with(expected), "{line}: {message}");
        }
    }

    #[test]
    fn a_tool_without_listed_parameters_takes_any() {
        let args = ["--a", "1", "--b", "x", "--c"].map(str::to_owned);
        let text = to_json(&Schema::parse(r#"{"type": "object"}"#), &args, b"");
        assert_eq!(text.unwrap(), r#"{"a":1,"b":"x","c":true}"#);
    }
}
