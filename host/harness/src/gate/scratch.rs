//! Whether a call's `/tmp` is scratch space or the workspace's own `tmp` folder.
//!
//! WASI gives the host the same path for `/tmp/a` and `tmp/a`, so the call as a whole decides.

use paddock_policy::{GuestPath, PathPattern};
use serde_json::Value;

use super::context::CallContext;
use super::path_parameters::{split_option, takes_a_path};

const TMP: &str = "tmp";

/// False if the workspace's folder may be meant, since a file written to scratch space is lost.
pub(super) fn has_scratch(context: &CallContext) -> bool {
    if context.tool().plugin.is_standard() {
        return false;
    }
    let grants = context.policy().grants(context.plugin());
    let mut patterns = grants.read.iter().chain(&grants.write).peekable();
    let names_tmp = |pattern: &PathPattern| is_in_tmp(&pattern.to_string());
    patterns.peek().is_none() || !(patterns.any(names_tmp) || mentions_tmp(&context.args, false))
}

/// Whether `value` holds a relative path into `tmp`. Unless its parameter `is_path`, a text counts
/// only if it is nothing but such a path: a file's content or a query may speak of `tmp/` too.
fn mentions_tmp(value: &Value, is_path: bool) -> bool {
    match value {
        Value::String(text) if is_path => is_in_tmp(split_option(text).1),
        Value::String(text) => {
            !text.contains(char::is_whitespace)
                && text.trim_end_matches('/').contains('/')
                && is_in_tmp(text)
        }
        Value::Array(items) => items.iter().any(|item| mentions_tmp(item, is_path)),
        Value::Object(fields) => {
            fields.iter().any(|(name, it)| mentions_tmp(it, takes_a_path(name)))
        }
        _ => false,
    }
}

fn is_in_tmp(text: &str) -> bool {
    !text.starts_with('/')
        && text.contains(TMP)
        && GuestPath::parse(text).is_ok_and(|path| path.segments().next() == Some(TMP))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::mentions_tmp;

    #[test]
    fn only_a_relative_path_means_the_workspaces_folder() {
        let meant = ["tmp", "tmp/", "./tmp/a b", "a/../tmp/b", "--out=tmp/a", "--out=tmp"];
        let others = ["/tmp/a", "tmp = 1", "a/tmp/b", "tmpl/a", "a.tmp", "https://x.test/tmp/a"];
        assert!(meant.iter().all(|text| mentions_tmp(&json!({ "args": [text] }), false)));
        assert!(!mentions_tmp(&json!({ "args": others }), false));
    }

    #[test]
    fn other_text_counts_only_if_it_is_a_whole_path() {
        let texts = ["tmp", "tmp/", "see tmp/a", "tmp/\ntarget/\n"];
        assert!(!mentions_tmp(&json!({ "content": texts }), false));
        assert!(mentions_tmp(&json!({ "save_as": "tmp/a.png" }), false));
    }
}
