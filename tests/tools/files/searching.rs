//! Regular expressions, globs and context.

use serde_json::json;

use super::{failure, output, utf16, workspace};
use crate::runs::assert_has;

#[test]
fn a_query_is_a_pattern_only_if_it_says_so() {
    let workspace = workspace(&[("v1.txt", "\u{feff}Fn été_1()\r\n  fn b.*\r\nend")])
        .file("wide.txt", utf16("one\r\nFN wide()\r\n"))
        .file("binary", "fn c()\0");
    let regex =
        |query| output(&workspace, "search_files", json!({ "query": query, "regex": true }));
    assert_eq!(regex(r"^fn \w+\(\)$"), "v1.txt:1: Fn été_1()\nwide.txt:2: FN wide()");
    assert_eq!(regex(r"\bÉTÉ_\d"), "v1.txt:1: Fn été_1()");
    assert_eq!(regex("(?-i)fn|^end$"), "v1.txt:2: fn b.*\nv1.txt:3: end");

    let plain = |query| output(&workspace, "search_files", json!({ "query": query }));
    assert_eq!(plain(".*"), "v1.txt:2: fn b.*");
    assert_eq!(plain("V1"), "v1.txt");
    assert_has(plain("one|end"), "set regex to true");

    for (query, problem) in [("fn (", "unclosed group"), (r"a\nb", "within one line")] {
        let args = json!({ "query": query, "regex": true });
        assert_has(failure(&workspace, "search_files", args), problem);
    }
    let huge = json!({ "query": r"(\w{500}){500}", "regex": true });
    assert_has(failure(&workspace, "search_files", huge), "size limit");
}

#[test]
fn a_glob_chooses_files_by_name_or_path() {
    let paths = ["README.MD", "a.rs", "src/b.rs", "src/deep/c.rs", "src/deep/d.ts"];
    let workspace = workspace(&paths.map(|path| (path, "needle")));
    for (path, glob, expected) in [
        ("", "*.rs", "a.rs src/b.rs src/deep/c.rs"),
        ("", "*.{md,ts}", "README.MD src/deep/d.ts"),
        ("", "src/*.rs", "src/b.rs"),
        ("", "./src/**/*.rs", "src/b.rs src/deep/c.rs"),
        ("src", "deep/*.ts", "src/deep/d.ts"),
        ("src", "src/deep/*.ts", "src/deep/d.ts"),
        ("", "!src", "README.MD a.rs"),
    ] {
        let listed = output(&workspace, "list_files", json!({ "path": path, "glob": glob }));
        assert_eq!(listed.replace('\n', " "), expected);
        let args = json!({ "query": "needle", "path": path, "glob": glob });
        let found = output(&workspace, "search_files", args).replace(":1: needle", "");
        assert_eq!(found, listed);
    }
    assert_has(failure(&workspace, "list_files", json!({ "glob": "*.{rs" })), "glob is not valid");
}

#[test]
fn context_is_shown_as_grep_shows_it() {
    let workspace = workspace(&[("a", "1\n  hit\nhit\n4\n5\n6\nhit"), ("b", "hit\r\n2\r\n")]);
    assert_eq!(
        output(&workspace, "search_files", json!({ "query": "hit", "context": 1 })),
        "a-1- 1\na:2:   hit\na:3: hit\na-4- 4\n--\na-6- 6\na:7: hit\n--\nb:1: hit\nb-2- 2"
    );
}

#[test]
fn a_large_file_is_searched_to_its_end_and_a_long_line_is_cut_around_the_match() {
    let padding = "é".repeat(700_000);
    let text = format!("{}{padding}needle{padding}", "line\n".repeat(4_000_000));
    let found = output(&workspace(&[("a", &text)]), "search_files", json!({ "query": "needle" }));
    assert_eq!(found, format!("a:4000001: …{}needle{}…", "é".repeat(50), "é".repeat(144)));
}

#[test]
fn a_line_too_long_to_hold_is_searched_in_part_and_the_result_says_so() {
    let workspace = workspace(&[("a", &format!("needle{}\nneedle", " ".repeat(30 << 20)))]);
    assert_eq!(
        output(&workspace, "search_files", json!({ "query": "needle" })),
        "a:1: needle\na:2: needle\n[Searched only the first 16 MiB of a line in a.]"
    );
}
