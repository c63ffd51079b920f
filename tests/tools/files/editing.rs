//! Edits and rewrites, and how the file was saved.

use std::fs;

use serde_json::json;

use super::{failure, output, utf16, workspace};
use crate::runs::assert_has;

#[test]
fn a_rewrite_keeps_the_bom_the_encoding_and_the_line_endings() {
    let big_endian = |text| utf16(text).chunks(2).flat_map(|it| [it[1], it[0]]).collect();
    let cases: [(Vec<u8>, &str, Vec<u8>); 8] = [
        ("\u{feff}a,b\r\n1,2\r\n".into(), "a,b\n1,3\n", "\u{feff}a,b\r\n1,3\r\n".into()),
        ("\u{feff}a\r\n".into(), "\u{feff}b\r\nc\n", "\u{feff}b\r\nc\r\n".into()),
        ("a\n".into(), "b\r\n", "b\n".into()),
        ("h\r\n\"a\nb\"\r\n".into(), "h\n\"a\nb\"\nc\n", "h\r\n\"a\nb\"\r\nc\r\n".into()),
        (utf16("a\r\n"), "汉🙂\n", utf16("汉🙂\r\n")),
        (big_endian("a\n"), "b\n", big_endian("b\n")),
        (b"caf\xe9\r\n".into(), "tea\n", "tea\r\n".into()),
        (Vec::new(), "a\r\nb\n", "a\r\nb\n".into()),
    ];
    let workspace = workspace(&[]);
    for (before, content, after) in cases {
        workspace.write("a.csv", before);
        output(&workspace, "write_file", json!({ "path": "a.csv", "content": content }));
        assert_eq!(fs::read(workspace.path("a.csv")).unwrap(), after, "{content:?}");
    }
}

#[test]
fn an_edit_with_plain_line_breaks_changes_no_other_byte() {
    let workspace = workspace(&[("mixed", "\u{feff}a\r\nb\nc\r\nd\n")]);
    workspace.write("wide", utf16("a\r\nb\r\nc\r\n"));
    for path in ["mixed", "wide"] {
        let args = json!({ "path": path, "old_text": "a\nb\nc", "new_text": "é\nb\nC" });
        output(&workspace, "edit_file", args);
    }
    assert_eq!(workspace.read("mixed"), "\u{feff}é\r\nb\nC\r\nd\n");
    assert_eq!(fs::read(workspace.path("wide")).unwrap(), utf16("é\r\nb\r\nC\r\n"));
}

#[test]
fn every_match_is_replaced_only_with_replace_all() {
    let workspace = workspace(&[("a", "x\ntea\ntea tea\n")]);
    let mut args = json!({ "path": "a", "old_text": "tea", "new_text": "green tea" });
    assert_has(failure(&workspace, "edit_file", args.clone()), "set replace_all to true");
    args["replace_all"] = true.into();
    assert_eq!(output(&workspace, "edit_file", args), "Edited a in 3 places, the first at line 2.");
    assert_eq!(workspace.read("a"), "x\ngreen tea\ngreen tea green tea\n");
}

#[test]
fn several_edits_are_made_in_order_and_all_or_none() {
    let workspace = workspace(&[("a", "one\ntwo\nthree\n")]);
    let edit = |old, new| json!({ "old_text": old, "new_text": new });
    let missing = json!({ "path": "a", "edits": [edit("one", "1"), edit("four", "4")] });
    assert_has(failure(&workspace, "edit_file", missing), "edit 2 of 2 failed");
    for half in [json!({ "path": "a", "old_text": "one" }), json!({ "path": "a", "edits": [] })] {
        assert_has(failure(&workspace, "edit_file", half), "both old_text and new_text");
    }
    assert_eq!(workspace.read("a"), "one\ntwo\nthree\n");

    let all = json!({ "old_text": "two", "new_text": "2", "replace_all": true });
    let edits = [edit("three", "two"), all];
    output(&workspace, "edit_file", json!({ "path": "a", "edits": edits }));
    assert_eq!(workspace.read("a"), "one\n2\n2\n");
}

#[test]
fn a_miss_shows_the_nearest_match_and_its_line() {
    let text: String = (1..=200).map(|n| format!("\tlet value_{n} = load({n});\r\n")).collect();
    let args = json!({ "path": "a", "old_text": "  let value_120 = lod(120)", "new_text": "" });
    let error = failure(&workspace(&[("a", &text)]), "edit_file", args);
    assert_has(&error, "The nearest match is at line 120.");
    assert_has(&error, "\n\tlet value_120 = load(120);\n");
}
