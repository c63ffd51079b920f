//! Refuses schemas that could hang or overflow the validator's compiler, and oversized arguments.

use std::collections::HashSet;

use serde_json::Value;

use super::mismatch::excerpt;
use super::schema::{self, Reach};

const MAX_SCHEMA_BYTES: usize = 128 << 10;
const MAX_ARGUMENT_BYTES: usize = 8 << 20;
const MAX_DEPTH: usize = 48;
/// Counted with every `$ref` written out.
const MAX_SUBSCHEMAS: usize = 10_000;
const MAX_EXPANDED_BYTES: usize = 4 << 20;
const MAX_PATTERNS: usize = 64;
/// The compiler may read a pattern again for each of its escapes. This many bytes take it some 50 ms.
const MAX_PATTERN_WORK: usize = 4 << 20;

/// The error continues "its schema …".
pub(super) fn check(root: &Value) -> Result<(), String> {
    if !fits(root, MAX_SCHEMA_BYTES) {
        return Err(format!("is over {MAX_SCHEMA_BYTES} bytes or {MAX_DEPTH} levels deep"));
    }
    let mut expansion = Expansion {
        root,
        path: Vec::new(),
        seen: 0,
        bytes: 0,
        patterns: HashSet::new(),
        pattern_work: 0,
    };
    expansion.visit(root, 0, 1)?;

    // An identifier changes what the references below it mean, and we would not see where they go.
    let has_references = schema::nodes(root).any(|(_, node)| node["$ref"].is_string());
    let rebases = |(depth, node): (usize, &Value)| {
        (depth > 0 && node["$id"].is_string())
            || node["$schema"].as_str().is_some_and(|draft| draft.contains("draft-04"))
    };
    if has_references && schema::nodes(root).any(rebases) {
        return Err("uses `$ref` together with a nested `$id` or with draft 4".into());
    }
    Ok(())
}

/// The error says what was expected.
pub(super) fn check_arguments(arguments: &Value) -> Result<(), String> {
    if fits(arguments, MAX_ARGUMENT_BYTES) {
        return Ok(());
    }
    Err(format!("at most {MAX_ARGUMENT_BYTES} bytes, at most {MAX_DEPTH} levels deep"))
}

fn fits(value: &Value, max_bytes: usize) -> bool {
    let mut total = 0;
    schema::nodes(value).all(|(depth, node)| {
        total += bytes(node);
        depth <= MAX_DEPTH && total <= max_bytes
    })
}

/// About what the node adds to the JSON text.
fn bytes(node: &Value) -> usize {
    2 + schema::own_bytes(node)
}

/// A walk over the schema as if every reference were written out, short of recursion.
struct Expansion<'a> {
    root: &'a Value,
    /// The schemas being visited, each with how deep in the arguments it applies.
    path: Vec<(&'a Value, usize)>,
    seen: usize,
    bytes: usize,
    /// By address, since each occurrence is compiled.
    patterns: HashSet<*const str>,
    pattern_work: usize,
}

impl<'a> Expansion<'a> {
    fn visit(&mut self, node: &'a Value, level: usize, weight: usize) -> Result<(), String> {
        self.seen += weight;
        if self.seen > MAX_SUBSCHEMAS || self.path.len() > MAX_DEPTH {
            return Err(format!(
                "expands to over {MAX_SUBSCHEMAS} subschemas or {MAX_DEPTH} levels"
            ));
        }
        match self.path.iter().find(|(outer, _)| std::ptr::eq(*outer, node)) {
            Some(&(_, outer)) if outer == level => return Err("has a `$ref` cycle".into()),
            // A recursive type, which ends where the arguments do.
            Some(_) => return Ok(()),
            None => {}
        }
        if node.get("$dynamicRef").or(node.get("$recursiveRef")).is_some() {
            return Err("has a dynamic reference; use `$ref`".into());
        }
        self.bytes += schema::nodes(node).map(|(_, part)| bytes(part)).sum::<usize>();
        if self.bytes > MAX_EXPANDED_BYTES {
            return Err(format!("expands to over {MAX_EXPANDED_BYTES} bytes"));
        }
        for pattern in
            schema::patterns(node).filter(|it| self.patterns.insert(std::ptr::from_ref(*it)))
        {
            self.pattern_work += pattern.len() * pattern.matches('\\').count();
        }
        if self.pattern_work > MAX_PATTERN_WORK {
            return Err("has patterns that would take too long to compile; shorten them".into());
        }
        if self.patterns.len() > MAX_PATTERNS {
            return Err(format!("has over {MAX_PATTERNS} patterns"));
        }

        let weight = weight * schema::passes(node);
        self.path.push((node, level));
        if let Some(reference) = node.get("$ref") {
            let target = schema::referent(self.root, node).ok_or_else(|| {
                let reference = excerpt(&reference.to_string());
                format!("refers to {reference}, which is no part of it such as \"#/$defs/Name\"")
            })?;
            self.visit(target, level, weight)?;
        }
        for (reach, sub) in schema::subschemas(node) {
            match reach {
                Reach::Same => self.visit(sub, level, weight)?,
                _ => self.visit(sub, level + 1, weight)?,
            }
        }
        self.path.pop();
        Ok(())
    }
}
