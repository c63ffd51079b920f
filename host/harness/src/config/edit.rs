//! Changes to the config that leave the rest of its text alone, comments included.
//!
//! Each is a splice, which is kept only if the new text parses to exactly the intended value.

use std::ops::Range;

use serde_json::{Value, json};

use super::Document;
use super::outline::{Node, Shape, Step};
use crate::text::inert_json;

/// The text is written in a way that cannot be changed safely, as with anchors.
#[derive(Debug, thiserror::Error)]
#[error("{0} is written in a way that cannot be edited safely, as with anchors or aliases")]
pub struct EditError(String);

type Splice = (Range<usize>, String);

impl Document {
    /// Merges `value` in at `keys`: mappings gain keys, lists gain items, scalars are replaced.
    pub(crate) fn merge(&mut self, keys: &[&str], value: &Value) -> Result<(), EditError> {
        let mut intended = self.value()?;
        let present = keys.iter().try_fold(&intended, |outer, key| outer.get(key));
        let path: Vec<Step> = keys.iter().map(|&key| key.into()).collect();
        let mut added = value.clone();
        let splice = match (present, value) {
            (Some(Value::Object(_)), Value::Object(entries)) => {
                let merge =
                    |(key, value): (&String, _)| self.merge(&[keys, &[key]].concat(), value);
                return entries.iter().try_for_each(merge);
            }
            (Some(Value::Array(old)), Value::Array(items)) => {
                added = old.iter().chain(items).cloned().collect();
                self.splice(|text, root| append(text, root?.find(&path)?, value))
            }
            (Some(_), _) => self.splice(|text, root| replace(text, root, &path, value)),
            (None, _) => {
                let (key, outer) = keys.split_last().ok_or_else(|| self.uneditable())?;
                let entry = json!({ *key: value });
                match outer.iter().try_fold(&intended, |outer, key| outer.get(key)) {
                    Some(Value::Object(_)) => self.splice(|text, root| {
                        append(text, root?.find(&path[..outer.len()])?, &entry)
                    }),
                    _ => return self.merge(outer, &entry),
                }
            }
        };
        // Indexing makes a mapping of null, and the config's types allow nothing else on the way.
        *keys.iter().fold(&mut intended, |outer, key| &mut outer[key]) = added;
        self.apply(splice, intended)
    }

    /// Removes one entry of a top-level section, and returns the text that it had.
    pub(crate) fn remove(&mut self, section: &str, entry: &Step) -> Result<String, EditError> {
        let mut intended = self.value()?;
        match (intended.get_mut(section), entry) {
            (Some(Value::Object(entries)), Step::Key(key)) => drop(entries.remove(key)),
            (Some(Value::Array(items)), &Step::Index(index)) if index < items.len() => {
                items.remove(index);
            }
            _ => return Err(self.uneditable()),
        }
        let splice = self.splice(|text, root| cut(text, root?.child(&section.into())?, entry));
        let removed = splice.as_ref().and_then(|(range, _)| self.body().get(range.clone()));
        let removed = removed.unwrap_or_default().trim_end().to_owned();
        self.apply(splice, intended).map(|()| removed)
    }

    /// The config as plain data.
    pub(crate) fn value(&self) -> Result<Value, EditError> {
        self.read().map_err(|_| self.uneditable())
    }

    fn splice(&self, plan: impl FnOnce(&str, Option<&Node>) -> Option<Splice>) -> Option<Splice> {
        plan(self.body(), Node::parse(self.body()).as_ref())
    }

    fn apply(&mut self, splice: Option<Splice>, intended: Value) -> Result<(), EditError> {
        let (range, mut new) = splice.ok_or_else(|| self.uneditable())?;
        if self.text.contains("\r\n") {
            new = new.replace('\n', "\r\n");
        }
        let bom = self.text.len() - self.body().len();
        let parts = self.text.get(..bom + range.start).zip(self.text.get(bom + range.end..));
        let (before, after) = parts.ok_or_else(|| self.uneditable())?;
        let edited = Self { name: self.name.clone(), text: [before, &new, after].concat() };
        if edited.parse().is_err() || blank_sections(edited.value()?) != blank_sections(intended) {
            return Err(self.uneditable());
        }
        *self = edited;
        Ok(())
    }

    fn uneditable(&self) -> EditError {
        EditError(self.name.clone())
    }
}

/// A section whose last entry has gone reads as null.
fn blank_sections(mut config: Value) -> Value {
    let sections = config.as_object_mut().into_iter().flat_map(|config| config.values_mut());
    sections.filter(|section| **section == json!({}) || **section == json!([])).for_each(
        |section| {
            *section = Value::Null;
        },
    );
    config
}

/// Adds the entries or items of `more` at the end of `collection`.
fn append(text: &str, collection: &Node, more: &Value) -> Option<Splice> {
    let last = collection.children.last().map(Node::extent);
    if collection.flow {
        let items = flow_items(more);
        return Some(match last {
            Some(last) => {
                // A key with no value ends before its colon.
                let end = last.end + usize::from(text.get(last.end..)?.starts_with(':'));
                (end..end, format!("{}, {items}", if end > last.end { " " } else { "" }))
            }
            None => (collection.span.start + 1..collection.span.start + 1, items),
        });
    }
    let last = last?;
    let end = line_end(text, last.end)?;
    Some((end..end, block(more, indent_at(text, last.start)?)))
}

/// Puts `value` where a scalar is, or where nothing is.
fn replace(text: &str, root: Option<&Node>, path: &[Step], value: &Value) -> Option<Splice> {
    if path.is_empty() {
        let lines = block(value, 0);
        let fresh_line = text.is_empty() || text.ends_with('\n');
        let lines = if fresh_line { lines.trim_start() } else { &lines };
        return Some((text.len()..text.len(), format!("{lines}\n")));
    }
    let (parent, node) = (root?.find(path.split_last()?.1)?, root?.find(path)?);
    let Shape::Scalar(_) = node.shape else { return None };
    if !node.span.is_empty() {
        return Some((node.span.clone(), flow(value)));
    }
    let key = node.extent();
    if value.is_object() && !parent.flow {
        let end = line_end(text, key.end)?;
        return Some((end..end, block(value, indent_at(text, key.start)? + 2)));
    }
    let colon = key.end + text.get(key.end..)?.find(':')? + 1;
    Some((colon..colon, format!(" {}", flow(value))))
}

/// Takes one entry out of `collection`, with its lines or its comma.
fn cut(text: &str, collection: &Node, entry: &Step) -> Option<Splice> {
    let Range { start, end } = collection.child(entry)?.extent();
    let range = if collection.flow {
        let rest = text.get(end..)?.trim_start_matches(':').trim_start();
        match rest.strip_prefix(',') {
            Some(rest) => start..text.len() - rest.trim_start_matches(' ').len(),
            None => {
                let before = text.get(..start)?.trim_end().strip_suffix(',');
                before.map_or(start, str::len)..end + usize::from(text.get(end..)?.starts_with(':'))
            }
        }
    } else {
        let start = match entry {
            Step::Index(_) => text.get(..start)?.rfind('-')?,
            Step::Key(_) => start,
        };
        let end = line_end(text, end)?;
        let next_line = text.get(end..)?.find('\n').map_or(text.len(), |at| end + at + 1);
        line_start(text, start)?..next_line
    };
    Some((range, String::new()))
}

fn line_start(text: &str, at: usize) -> Option<usize> {
    Some(text.get(..at)?.rfind('\n').map_or(0, |newline| newline + 1))
}

/// The end of the last line that holds anything of a value that ends at `at`.
fn line_end(text: &str, at: usize) -> Option<usize> {
    let at = text.get(..at)?.trim_end().len();
    Some(text.get(at..)?.find(['\r', '\n']).map_or(text.len(), |length| at + length))
}

fn indent_at(text: &str, at: usize) -> Option<usize> {
    Some(text.get(line_start(text, at)?..)?.bytes().take_while(|&byte| byte == b' ').count())
}

/// A collection as indented lines, each with its line break before it.
pub(crate) fn block(value: &Value, indent: usize) -> String {
    let line = |content: String| format!("\n{:indent$}{content}", "");
    let entry = |(name, value): (&String, &Value)| match value {
        Value::Object(inner) if !inner.is_empty() => {
            line(format!("{}:{}", key(name), block(value, indent + 2)))
        }
        _ => line(format!("{}: {}", key(name), flow(value))),
    };
    match value {
        Value::Object(entries) => entries.iter().map(entry).collect(),
        Value::Array(items) => items.iter().map(|item| line(format!("- {}", flow(item)))).collect(),
        scalar => line(flow(scalar)),
    }
}

/// A value on one line. Every string is quoted as JSON, so none can be read as structure.
fn flow(value: &Value) -> String {
    match value {
        Value::Object(_) => format!("{{{}}}", flow_items(value)),
        Value::Array(_) => format!("[{}]", flow_items(value)),
        scalar => inert_json(&scalar.to_string()).into_owned(),
    }
}

fn flow_items(collection: &Value) -> String {
    let entries = collection.as_object().into_iter().flatten();
    let entries = entries.map(|(name, value)| format!("{}: {}", key(name), flow(value)));
    let items = collection.as_array().into_iter().flatten().map(flow);
    entries.chain(items).collect::<Vec<_>>().join(", ")
}

fn key(name: &str) -> String {
    let plain = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
        && !["null", "true", "false"].contains(&name.to_lowercase().as_str());
    if plain { name.to_owned() } else { flow(&name.into()) }
}

#[cfg(test)]
mod tests;
