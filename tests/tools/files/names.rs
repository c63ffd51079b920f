//! Names that look alike.

use serde_json::json;

use super::{failure, output, workspace};
use crate::runs::assert_has;

const COMPOSED: &str = "r\u{e9}sum\u{e9}s/caf\u{e9}.txt";
const DECOMPOSED: &str = "re\u{301}sume\u{301}s/cafe\u{301}.txt";

#[test]
fn every_tool_finds_a_name_in_the_other_unicode_form() {
    for (real, asked) in [(DECOMPOSED, COMPOSED), (COMPOSED, DECOMPOSED)] {
        let workspace = workspace(&[(real, "one")]);
        let call = |tool, args| output(&workspace, tool, args);
        let [(real_folder, _), (folder, name)] =
            [real, asked].map(|it| it.split_once('/').unwrap());

        assert_eq!(call("read_file", json!({ "path": asked })), "one");
        call("write_file", json!({ "path": asked, "content": "two" }));
        call("edit_file", json!({ "path": asked, "old_text": "two", "new_text": "three" }));
        assert_eq!(workspace.read(real), "three");
        assert_eq!(call("list_files", json!({ "path": folder })), real);
        assert_eq!(call("list_files", json!({ "glob": name })), real);
        assert_eq!(call("search_files", json!({ "query": name, "path": folder })), real);

        call("write_file", json!({ "path": format!("{folder}/new/a"), "content": "" }));
        let onto = json!({ "from": format!("{folder}/new/a"), "to": asked });
        assert_has(failure(&workspace, "move_file", onto), "already exists");
        call("move_file", json!({ "from": asked, "to": format!("{folder}/b") }));
        call("delete_file", json!({ "path": format!("{folder}/new/a") }));
        let left = format!("{real_folder}/\n{real_folder}/b\n{real_folder}/new/");
        assert_eq!(call("list_files", json!({ "recursive": true })), left);
    }
}

/// Other systems take the two forms for one name.
#[cfg(target_os = "linux")]
#[test]
fn of_several_forms_only_an_exact_one_is_taken() {
    let [composed, partly, decomposed] = ["\u{1ec7}", "\u{1eb9}\u{302}", "e\u{323}\u{302}"];
    let workspace = workspace(&[(partly, "partly"), (decomposed, "decomposed")]);
    assert_eq!(output(&workspace, "read_file", json!({ "path": partly })), "partly");
    let write = json!({ "path": composed, "content": "" });
    assert_has(failure(&workspace, "write_file", write), "Give one of these exactly");

    output(&workspace, "delete_file", json!({ "path": partly }));
    output(&workspace, "move_file", json!({ "from": decomposed, "to": composed }));
    assert_eq!(output(&workspace, "list_files", json!({})), composed);
}

#[cfg(target_os = "linux")]
#[test]
fn a_near_miss_gets_the_exact_name() {
    let cases = [
        ("Docs/README.md", "docs/readme.md"),
        ("Shot 9.41\u{202f}AM.txt", "Shot 9.41 AM.txt"),
        ("Ada’s list.md", "Ada's list.md"),
        ("plan.md ", "plan.md"),
        ("na\u{ef}ve.md", "naive.md"),
    ];
    let workspace = workspace(&cases.map(|(real, _)| (real, "")));
    for (real, asked) in cases {
        for tool in ["read_file", "delete_file"] {
            let error = failure(&workspace, tool, json!({ "path": asked }));
            assert_has(error, &format!("Did you mean \"{real}\""));
        }
    }
    let error = failure(&workspace, "list_files", json!({ "path": cases[1].1 }));
    assert_has(error, r#"(in JSON, "Shot 9.41\u202fAM.txt")"#);
}

#[test]
fn a_hidden_name_is_neither_found_nor_offered() {
    let workspace = workspace(&[(DECOMPOSED, "hush"), ("Pay’s.md", "hush")]);
    let config =
        format!("plugins: {{ files: {{ read: ['**'] }} }}\nhide: ['{DECOMPOSED}', Pay’s.md]");
    workspace.set_config(&config);
    for path in [COMPOSED, "Pay's.md"] {
        let error = failure(&workspace, "read_file", json!({ "path": path }));
        assert!(error.contains("does not exist") && !error.contains("Did you mean"), "{error}");
    }
}
