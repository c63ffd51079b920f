//! Diffs of files whose encoding or line endings change.

use serde_json::json;

use crate::runs::{assert_has, ops};
use crate::support::Workspace;

/// What a person is shown when the probe replaces `old` with `new`.
fn shown(old: &[u8], new: &str) -> String {
    let workspace = Workspace::new().config("plugins: { probe: { write: [a] } }").guest("probe");
    workspace.write("a", old);
    workspace.call_tool("run", ops(json!([{ "op": "write", "path": "a", "text": new }]))).exits(3);
    workspace.run(["approvals", "list"]).stdout
}

#[test]
fn a_change_of_bom_or_line_endings_is_named() {
    let both = shown("\u{feff}a\r\nb\r\n".as_bytes(), "a\nb\n");
    assert_has(both, "changed a (encoding UTF-8 with BOM -> UTF-8) (line endings CRLF -> LF)");
    assert_has(shown(b"a\r\nb\nc\n", "a\r\nb\r\nc\n"), r"+b\r");
    let wide = shown(b"\xff\xfea\0\n\0", "b\n");
    assert_has(&wide, "(encoding UTF-16LE -> UTF-8)");
    assert_has(&wide, "-a");
}

#[test]
fn an_edit_that_keeps_them_says_nothing_of_them() {
    let kept = shown("\u{feff}a\r\nb\r\n".as_bytes(), "\u{feff}a\r\nc\r\n");
    assert_has(&kept, "changed a\n");
    assert_has(&kept, "+c\n");
}

#[test]
fn replacing_a_file_does_not_make_the_run_private_and_editing_it_does() {
    let config = "
        plugins: { files: { write: [a] } }
        rules: [{ action: write, when: run.private, then: deny }, { action: write, then: allow }]";
    let workspace = Workspace::new().config(config).file("a", "old\r\n");
    workspace.call_tool("write_file", json!({ "path": "a", "content": "new\n" })).succeeds();
    let edit = json!({ "path": "a", "old_text": "new", "new_text": "newer" });
    workspace.call_tool("edit_file", edit).exits(1);
    assert_eq!(workspace.read("a"), "new\r\n");
}
