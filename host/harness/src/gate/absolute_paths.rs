//! Turns absolute paths into the workspace, as models send them, into the paths that plugins know.
//!
//! This is done to the arguments, since WASI gives the host the same path for `/app/a` and `app/a`.

use std::path::Path;

use paddock_policy::{GuestPath, Policy, Visibility};
use paddock_sandbox::files::Reader;
use serde_json::Value;

use super::path_parameters::{split_option, takes_a_path};
use crate::catalog::Installed;

/// The most paths of one call that are looked up.
const MAX_PATHS: usize = 1_000;

/// `None` if there is nothing to change.
pub(super) fn make_relative(
    policy: &Policy,
    plugin: &Installed,
    arguments: &Value,
) -> Option<Value> {
    let grants = policy.grants(&plugin.name);
    // An MCP server finds the workspace at its real path.
    if plugin.server.is_some() || grants.read.is_empty() && grants.write.is_empty() {
        return None;
    }
    let (mut converted, mut changed) = (arguments.clone(), false);
    let mut texts = Vec::new();
    absolute_paths(&mut converted, false, &mut texts);
    for text in texts.into_iter().take(MAX_PATHS) {
        if let Some(relative) = relative(policy, plugin, text) {
            (*text, changed) = (relative, true);
        }
    }
    changed.then_some(converted)
}

fn absolute_paths<'a>(value: &'a mut Value, is_path: bool, found: &mut Vec<&'a mut String>) {
    match value {
        Value::String(text) if is_path && split_option(text).1.starts_with('/') => found.push(text),
        Value::Array(items) => items.iter_mut().for_each(|it| absolute_paths(it, is_path, found)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, it)| absolute_paths(it, takes_a_path(name), found));
        }
        _ => {}
    }
}

fn relative(policy: &Policy, plugin: &Installed, text: &str) -> Option<String> {
    let (option, text) = split_option(text);
    let path = plugin.tree.guest_path(Path::new(text))?;
    // To a plugin `/` is the workspace. With that at `/app`, `/app/a` stays its `app/a` if it has one.
    let own_reading = GuestPath::parse(text).ok()?;
    let is_taken = !path.is_root()
        && policy.visibility(&plugin.name, &own_reading) == Visibility::Granted
        && matches!(Reader::new(&plugin.tree).stat(&own_reading), Ok(Some(_)));
    let slash = if text.ends_with('/') { "/" } else { "" };
    // A program would take a leading dash for an option.
    let dot = if path.as_str().starts_with('-') { "./" } else { "" };
    (!is_taken).then(|| format!("{option}{dot}{path}{slash}"))
}
