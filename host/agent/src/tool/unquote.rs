//! Turns text into the value that it spells, wherever a schema allows no text.
//!
//! Validation has the last word, so this may leave too much as text and must never convert too
//! much. A keyword that it does not follow, such as `not` or `if`, counts as allowing text.

use std::mem::discriminant;

use serde_json::Value;

use super::effort::{self, Budget, TooMuch};
use super::quoted::parse_quoted;
use super::{bounds, schema};

/// `arguments` with their quoted values converted. The error says what was expected.
pub(crate) fn unquote(schema: &Value, arguments: &Value) -> Result<Value, String> {
    bounds::check_arguments(arguments)?;
    let (mut arguments, mut unquoter) = (arguments.clone(), Unquoter::new(schema));
    // What comes out of a text may hold quoted values too, or rule out a branch of a union.
    loop {
        let converted = unquoter.convert(&arguments, &mut Vec::new())?;
        if converted == arguments {
            return Ok(arguments);
        }
        bounds::check_arguments(&converted)?;
        arguments = converted;
    }
}

/// One move from an object or list of the arguments to a value in it.
#[derive(Clone, Copy)]
struct Step<'v> {
    from: &'v Value,
    to: Place<'v>,
}

#[derive(Clone, Copy)]
enum Place<'v> {
    Key(&'v str),
    Index(usize),
}

struct Unquoter<'s> {
    root: &'s Value,
    budget: Budget,
}

impl<'s> Unquoter<'s> {
    fn new(root: &'s Value) -> Self {
        Self { root, budget: Budget::default() }
    }

    /// Converts the texts in `value`, which lies at `path`, but not yet the texts inside those.
    fn convert<'v>(
        &mut self,
        value: &'v Value,
        path: &mut Vec<Step<'v>>,
    ) -> Result<Value, TooMuch> {
        self.budget.spend(effort::own_size(value), 0)?;
        let mut below = |to, child| {
            path.push(Step { from: value, to });
            let converted = self.convert(child, path);
            path.pop();
            converted
        };
        match value {
            Value::Array(items) => {
                items.iter().enumerate().map(|(at, item)| below(Place::Index(at), item)).collect()
            }
            Value::Object(fields) => (fields.iter())
                .map(|(key, field)| Ok((key.clone(), below(Place::Key(key), field)?)))
                .collect(),
            Value::String(text)
                if may_be_json(text) && !self.allows_text(self.root, path, 0)? =>
            {
                let Some(parsed) = parse_quoted(text) else {
                    // It is parsed again in each pass.
                    self.budget.spend(text.len() / 4, 0)?;
                    return Ok(value.clone());
                };
                Ok(parsed)
            }
            _ => Ok(value.clone()),
        }
    }

    /// Whether `node` lets any text stand at `path` in the value that it judges.
    fn allows_text(
        &mut self,
        node: &'s Value,
        path: &[Step<'_>],
        nesting: usize,
    ) -> Result<bool, TooMuch> {
        self.visit(node, nesting)?;
        let nesting = nesting + 1;
        let mut allows = match path.split_first() {
            _ if node == false => false,
            None => {
                allows_type(node, "string")
                    && options(node).is_none_or(|options| options.iter().any(Value::is_string))
            }
            Some((step, rest)) => {
                let schemas = self.schemas_at(node, step.to)?;
                self.any_allows_text(schemas, rest, nesting)?
            }
        };
        for part in self.parts(node) {
            allows = allows && self.allows_text(part, path, nesting)?;
        }
        for branches in unions(node) {
            let mut open = Vec::new();
            for branch in branches {
                if path.is_empty() || self.may_match(branch, path[0].from, nesting)? {
                    open.push(branch);
                }
            }
            allows = allows && self.any_allows_text(open, path, nesting)?;
        }
        Ok(allows)
    }

    /// Without any schema to go by, text is left as it is.
    fn any_allows_text(
        &mut self,
        nodes: Vec<&'s Value>,
        path: &[Step<'_>],
        nesting: usize,
    ) -> Result<bool, TooMuch> {
        let mut allows = nodes.is_empty();
        for node in nodes {
            allows = allows || self.allows_text(node, path, nesting)?;
        }
        Ok(allows)
    }

    /// The subschemas of `node` of which at least one judges the value at `place`.
    fn schemas_at(&mut self, node: &'s Value, place: Place<'_>) -> Result<Vec<&'s Value>, TooMuch> {
        // A keyword that is left out reads as `null`, which restricts nothing.
        Ok(match place {
            Place::Key(key) => {
                self.budget.spend(effort::text_size(key.len()), 0)?;
                let patterns = node["patternProperties"].as_object().into_iter().flatten();
                let unlisted = patterns.map(|(_, sub)| sub).chain([&node["additionalProperties"]]);
                node["properties"].get(key).map_or_else(|| unlisted.collect(), |own| vec![own])
            }
            Place::Index(index) => {
                let (first, rest) = match node["items"] {
                    Value::Array(_) => ("items", "additionalItems"),
                    _ => ("prefixItems", "items"),
                };
                vec![node[first].get(index).unwrap_or(&node[rest])]
            }
        })
    }

    /// False only if no conversion could make `value`, an object or list, match the branch `node`.
    fn may_match(
        &mut self,
        node: &'s Value,
        value: &Value,
        nesting: usize,
    ) -> Result<bool, TooMuch> {
        self.visit(node, nesting)?;
        let mut may =
            node != false && allows_type(node, if value.is_array() { "array" } else { "object" });
        if let Value::Object(fields) = value {
            let mut required = node["required"].as_array().into_iter().flatten();
            may &= required.all(|name| name.as_str().is_none_or(|name| fields.contains_key(name)));
            for (name, property) in node["properties"].as_object().into_iter().flatten() {
                self.budget.spend(effort::text_size(name.len()), 0)?;
                if let Some(sent) = fields.get(name).filter(|_| may) {
                    self.visit(property, nesting)?;
                    may = !options(property).is_some_and(|tags| is_other_tag(sent, tags));
                }
            }
        }
        for part in self.parts(node) {
            may = may && self.may_match(part, value, nesting + 1)?;
        }
        for branches in unions(node) {
            let mut any = false;
            for branch in branches {
                any = any || self.may_match(branch, value, nesting + 1)?;
            }
            may &= any;
        }
        Ok(may)
    }

    /// The schemas that a value of `node` must match as well.
    fn parts(&self, node: &'s Value) -> impl Iterator<Item = &'s Value> + use<'s> {
        node["allOf"].as_array().into_iter().flatten().chain(schema::referent(self.root, node))
    }

    fn visit(&mut self, node: &Value, nesting: usize) -> Result<(), TooMuch> {
        let read = ["type", "enum", "const", "required", "$ref"].map(|keyword| node.get(keyword));
        let read: usize = read.into_iter().flatten().map(effort::size).sum();
        self.budget.spend(1 + read + self.parts(node).count(), nesting)
    }
}

fn may_be_json(text: &str) -> bool {
    let text = text.trim();
    text.len() <= "false".len()
        || text.starts_with(|c: char| "[{-".contains(c) || c.is_ascii_digit())
}

fn unions(node: &Value) -> impl Iterator<Item = &Vec<Value>> {
    [&node["anyOf"], &node["oneOf"]].into_iter().filter_map(Value::as_array)
}

fn allows_type(node: &Value, name: &str) -> bool {
    node.get("type").is_none() || schema::has_type(node, name)
}

/// The only values that `node` allows, if it lists them.
fn options(node: &Value) -> Option<&[Value]> {
    let listed = node["enum"].as_array().map(Vec::as_slice);
    node.get("const").map(std::slice::from_ref).or(listed)
}

/// Whether `sent` is of the same type as one of `tags`, so that it stays as it is, and equals none.
fn is_other_tag(sent: &Value, tags: &[Value]) -> bool {
    let equals = |tag: &Value| tag == sent || (tag.is_number() && tag.as_f64() == sent.as_f64());
    matches!(sent, Value::String(_) | Value::Number(_) | Value::Bool(_))
        && tags.iter().any(|tag| discriminant(tag) == discriminant(sent))
        && !tags.iter().any(equals)
}

#[cfg(test)]
mod tests;
