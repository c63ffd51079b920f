//! `.gitignore`, in listings and searches.

use serde_json::json;

use super::{output, workspace};
use crate::runs::assert_has;
use crate::support::Workspace;

/// The files that a recursive listing of `path` shows, but for the ignore files.
fn files(workspace: &Workspace, path: &str) -> Vec<String> {
    let listing = output(workspace, "list_files", json!({ "path": path, "recursive": true }));
    let is_plain = |line: &&str| !line.ends_with('/') && !line.ends_with(".gitignore");
    listing.lines().filter(is_plain).map(str::to_owned).collect()
}

#[test]
fn ignored_files_are_searched_only_when_asked_for() {
    let workspace = workspace(&[(".gitignore", "node_modules/\n"), ("src/a.js", "needle")]);
    (0..150).for_each(|n| workspace.write(&format!("node_modules/{n}.js"), format!("needle {n}.")));
    let search = |args| output(&workspace, "search_files", args);
    assert_eq!(search(json!({ "query": "needle" })), "src/a.js:1: needle");
    assert_has(search(json!({ "query": "149." })), "set include_ignored to true");
    assert!(!search(json!({ "query": "149.", "path": "src" })).contains("include_ignored"));
    for args in [
        json!({ "query": "needle 149", "include_ignored": true }),
        json!({ "query": "needle 149", "path": "node_modules" }),
        json!({ "query": "needle 149", "path": "node_modules/149.js" }),
    ] {
        assert_eq!(search(args), "node_modules/149.js:1: needle 149.");
    }
    let list = |args| output(&workspace, "list_files", args);
    assert_eq!(list(json!({})), ".gitignore\nsrc/");
    assert_eq!(list(json!({ "include_ignored": true })), ".gitignore\nnode_modules/\nsrc/");
    assert_has(list(json!({ "glob": "149.js" })), "set include_ignored to true");
}

#[test]
fn patterns_mean_what_they_mean_to_git() {
    let workspace = workspace(&[
        (".gitignore", "\u{feff}*.log\r\n!keep.log\r\n/top\r\nout/\r\n!out/back\r\nsrc/gen/*\r\n"),
        ("src/.gitignore", "# comment\n[\n!own.log\n/local  \n{a,b}\nv[[:digit:]]\n!gen/kept"),
    ]);
    let kept = [".ci/run", "keep.log", "local", "src/a", "src/gen/kept", "src/out", "src/own.log"];
    let kept = [&kept[..], &["src/top"]].concat();
    let ignored = ["a.log", "own.log", "top", "out/back", "src/b.log", "src/local", "src/gen/x"];
    let ignored = [&ignored[..], &["src/{a,b}", "src/v1"]].concat();
    kept.iter().chain(&ignored).for_each(|path| workspace.write(path, ""));
    assert_eq!(files(&workspace, "."), kept);
    assert_eq!(files(&workspace, "./src/"), kept[3..]);
    assert_eq!(files(&workspace, "out/../src/gen"), ["src/gen/kept"]);
}

#[test]
fn the_exclude_file_counts_if_it_is_granted() {
    let workspace = workspace(&[
        (".git/info/exclude", "*.tmp\n"),
        (".gitignore", "!b.tmp\n"),
        ("src/a.tmp", ""),
        ("src/b.tmp", ""),
    ]);
    assert_eq!(files(&workspace, "."), ["src/a.tmp", "src/b.tmp"]);
    let report = workspace.call_tool("list_files", json!({ "path": "src" })).succeeds();
    report.never_says("refusals");

    workspace.set_config("plugins: { files: { read: ['**', .git] } }");
    assert_eq!([files(&workspace, "."), files(&workspace, "src")], [["src/b.tmp"]; 2]);
}
