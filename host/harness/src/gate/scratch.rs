//! Whether a call's `/tmp` is scratch space or the workspace's own `tmp` folder.
//!
//! WASI gives the host the same path for `/tmp/a` and `tmp/a`, so the call as a whole decides.

use paddock_policy::{GuestPath, PathPattern};
use serde_json::Value;

use super::context::CallContext;

const TMP: &str = "tmp";

/// False if the workspace's folder may be meant, since a file written to scratch space is lost.
pub(super) fn has_scratch(context: &CallContext) -> bool {
    if context.tool().plugin.is_standard() {
        return false;
    }
    let grants = context.policy().grants(context.plugin());
    let mut patterns = grants.read.iter().chain(&grants.write).peekable();
    let names_tmp = |pattern: &PathPattern| is_in_tmp(&pattern.to_string());
    patterns.peek().is_none() || !(patterns.any(names_tmp) || mentions_tmp(&context.args))
}

/// Whether some text in `value` is a relative path into `tmp`, or holds one as `--out=tmp/a` does.
fn mentions_tmp(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            let is_part_of_path = |c: char| c.is_alphanumeric() || "/._-~".contains(c);
            let mut words = text.split(|c| !is_part_of_path(c));
            is_in_tmp(text) || words.any(|word| word.contains('/') && is_in_tmp(word))
        }
        Value::Array(items) => items.iter().any(mentions_tmp),
        Value::Object(fields) => fields.values().any(mentions_tmp),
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
        let meant = ["tmp", "tmp/", "./tmp/a b", "a/../tmp/b", "--out=tmp/a", "open('tmp/a')"];
        let others = ["/tmp/a", "tmp = 1", "a/tmp/b", "tmpl/a", "a.tmp", "https://x.test/tmp/a"];
        assert!(meant.iter().all(|text| mentions_tmp(&json!({ "args": [text] }))));
        assert!(!mentions_tmp(&json!({ "args": others })));
    }
}
