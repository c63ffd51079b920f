//! What is on record of a call that reads many files.

use serde_json::json;

use crate::runs::assert_has;
use crate::support::Workspace;

/// Only the last file holds `needle`.
fn haystack(config: &str) -> Workspace {
    let workspace =
        Workspace::new().config(&format!("plugins: {{ files: {{ read: [src] }} }}\n{config}"));
    (0..1000).for_each(|n| workspace.write(&format!("src/{}/{n}.txt", n % 10), "hay"));
    workspace.file("src/z/last.txt", "needle")
}

#[test]
fn the_record_names_the_files_in_the_result_and_counts_the_rest() {
    let workspace = haystack("");
    workspace.call_tool("search_files", json!({ "query": "needle" })).stdout_has("src/z/last.txt");
    let accesses = workspace.shown()["calls"][0]["accesses"].take();
    assert_eq!(accesses.as_array().unwrap().len(), 256 + 2);
    assert_has(&accesses[256], "src/z/last.txt");
    assert_has(&accesses[257], "more files and 8 more folders in src");
    let suggested = workspace.run(["policy", "suggest", "last", "--json"]).succeeds().json();
    assert_eq!(suggested["plugins"]["files"]["read"], json!(["src"]));
}

#[test]
fn a_read_past_the_listed_ones_is_still_judged() {
    let rule =
        |then| format!("rules: [{{ action: read, when: path == 'src/z/last.txt', then: {then} }}]");
    let denied = haystack(&rule("deny")).call_tool("search_files", json!({ "query": "needl" }));
    denied.succeeds().never_says("needle");
    let asked = haystack(&rule("ask"));
    asked.call_tool("search_files", json!({ "query": "needle" })).exits(3);
    assert_has(asked.ask(), "src/z/last.txt");
}

#[test]
fn a_cached_result_depends_on_the_unlisted_files_too() {
    let workspace = haystack("tools: [{ name: search_files, cache_seconds: 600 }]");
    let search = || workspace.call_tool("search_files", json!({ "query": "needle" })).succeeds();
    search();
    search().stdout_has("src/z/last.txt");
    assert_has(workspace.shown(), "cached");
    workspace.write("src/9/999.txt", "needle");
    search().stdout_has("src/9/999.txt");
}

#[test]
fn an_ignore_file_above_the_grant_is_no_refusal() {
    let workspace =
        Workspace::new().config("plugins: { files: { read: [src] } }").file("src/a", "");
    workspace.call_tool("list_files", json!({ "path": "src" })).succeeds().never_says("gitignore");
    workspace.call_tool("read_file", json!({ "path": ".gitignore" })).stderr_has("no grant");
}
