//! What a lexical search finds.

use std::fs::File;

use serde_json::Value;

use super::{NOTHING, indexing};
use crate::runs::{assert_has, column};
use crate::support::Workspace;

#[test]
fn a_passage_has_its_path_headings_version_and_time() {
    let workspace = indexing("")
        .file("notes/a.md", "# Plans\n## June\nWe are shipping the café's kettles.\n## July\nRest.")
        .file("notes/b.txt", "Nothing of the kind.");
    let passages = workspace.passages("when does the cafe ship a kettle?");
    let [passage] = passages.as_array().unwrap().as_slice() else { panic!("{passages}") };
    assert_eq!(passage["path"], "notes/a.md");
    assert_eq!(passage["heading"], "Plans > June");
    assert_eq!(passage["text"], "We are shipping the café's kettles.");
    assert_eq!(passage["version"].as_str().unwrap().len(), 12);
    assert!(passage["score"].as_f64().unwrap() > 0.0);
    let modified: jiff::Timestamp = passage["modified"].as_str().unwrap().parse().unwrap();
    let on_disk = workspace.path("notes/a.md").metadata().unwrap().modified().unwrap();
    assert_eq!(modified.as_second(), jiff::Timestamp::try_from(on_disk).unwrap().as_second());
}

#[test]
fn chinese_matches_by_characters_and_ranks_by_pairs() {
    let workspace = indexing("")
        .file("notes/a.md", "海上起风了。")
        .file("notes/b.md", "下周去上海出差，带上API文档。")
        .file("notes/c.md", "今天休息。");
    assert_eq!(workspace.found("上海"), ["notes/b.md", "notes/a.md"]);
    assert_eq!(workspace.found("风"), ["notes/a.md"]);
    assert_eq!(workspace.found("api"), ["notes/b.md"]);
}

#[test]
fn a_file_is_found_by_its_name_and_its_front_matter() {
    let workspace = indexing("")
        .file("notes/2031-05-04-retro.md", "It went well.")
        .file("notes/b.md", "\u{feff}---\r\ntags: [hiring]\r\n---\r\nTwo calls.\r\n");
    assert_eq!(workspace.found("retro 2031"), ["notes/2031-05-04-retro.md"]);
    assert_eq!(column(&workspace.passages("hiring"), "text"), ["tags: [hiring]"]);
}

#[test]
fn query_text_is_never_syntax() {
    let workspace = indexing("").file("notes/a.md", "The kettle is here.");
    let long = format!("kettle {}", (0..9000).map(|n| format!("w{n} ")).collect::<String>());
    for query in ["\"kettle", "NOT kettle", "x AND kettle", "title:kettle", "-kettle*)", &long] {
        assert_eq!(workspace.found(query), ["notes/a.md"], "{query}");
    }
    for query in ["", "\"", "*", "ket*", "NEAR(", "'; DROP TABLE files; --", "\u{345}"] {
        assert_eq!(workspace.found(query), NOTHING, "{query}");
    }
}

#[test]
fn a_long_passage_is_cut_around_its_match() {
    let filler = "The team met as usual. ".repeat(40);
    let workspace = indexing("max_section_chars: 120")
        .file("notes/a.md", format!("{filler}We approved two budgets. {filler}"));
    let [text] = column(&workspace.passages("approving the budget"), "text").try_into().unwrap();
    assert_has(&text, "We approved two budgets.");
    assert!(text.chars().count() <= 120, "{text}");
}

#[test]
fn the_limit_is_top_k_unless_another_is_given() {
    let workspace = indexing("top_k: 2");
    (0..5).for_each(|n| workspace.write(&format!("notes/{n}.md"), "kettle"));
    assert_eq!(workspace.found("kettle").len(), 2);
    let more = workspace.run(["search", "kettle", "--limit", "4", "--json"]).succeeds().json();
    assert_eq!(column(&more, "path").len(), 4);
    workspace.run(["search", "kettle", "--limit", "0"]).exits(2);
}

#[test]
fn common_words_still_find_passages_in_a_large_index() {
    let sections: String = (0..1600).map(|n| format!("# {n}\nkettle\n")).collect();
    let workspace = indexing("").file("notes/a.md", sections).file("notes/b.md", "rare kettle");
    assert_eq!(workspace.found("rare kettle"), ["notes/b.md", "notes/a.md", "notes/a.md"]);
}

#[test]
fn each_line_of_stdin_gets_a_line_of_json() {
    let workspace = indexing("").file("notes/a.md", "kettle").file("queries", "kettle\r\n\nteapot");
    let queries = File::open(workspace.path("queries")).unwrap();
    let output = workspace.command(["search", "--stdin"]).stdin(queries).output().unwrap();
    let lines = str::from_utf8(&output.stdout).unwrap().lines();
    let found = lines.map(|line| column(&serde_json::from_str::<Value>(line).unwrap(), "path"));
    assert_eq!(found.collect::<Vec<_>>(), [vec!["notes/a.md"], vec![], vec![]]);
}

#[test]
fn a_note_cannot_steer_the_terminal() {
    let workspace = indexing("").file("notes/a.md", "# A\u{1b}[2J\nkettle \u{1b}[31m");
    workspace.run(["search", "kettle"]).succeeds().stdout_has("kettle").never_says("\u{1b}");
}

#[test]
fn mistakes_in_the_settings_are_named() {
    Workspace::new().run(["search", "x"]).exits(2).stderr_has("sources");
    for (rag, message) in [
        ("sources: [../up]", "under `mounts`"),
        ("sources: [\"notes/**\"]", "is a pattern"),
        ("topk: 3", "`top_k`"),
        ("max_section_chars: 0", "must be from 20"),
        ("embeddings: { model_name: m, base_url: \"localhost:80\" }", "must be a URL"),
        ("embeddings: { model_name: a/b, api_key_env: KEY }", "takes no key"),
        ("rerank: { model_name: a/b, candidates: 0 }", "must be from 1"),
    ] {
        let workspace = Workspace::new().config(&format!("context:\n  rag: {{ {rag} }}"));
        workspace.run(["index"]).exits(2).stderr_has("line 2").stderr_has(message);
    }
}
