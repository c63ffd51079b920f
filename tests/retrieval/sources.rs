//! What enters the index, and what never does.

use std::fs;
use std::os::unix::fs::symlink;

use super::{NOTHING, indexing, rag};
use crate::support::Workspace;

#[test]
fn what_is_hidden_from_any_plugin_is_not_indexed() {
    let hiding = "hide: [notes/private/**]\nplugins: { calc: { hide: [notes/pay.md] } }";
    let workspace = Workspace::new().config(&(rag("top_k: 20") + hiding));
    for path in ["open.md", "private/a.md", "pay.md", ".env.txt", ".git/a.md", ".trash/a.md"] {
        workspace.write(&format!("notes/{path}"), "kettle");
    }
    workspace.write("elsewhere.md", "kettle");
    assert_eq!(workspace.found("kettle"), ["notes/open.md"]);
}

#[test]
fn paddocks_own_files_are_not_indexed_under_any_name() {
    let workspace = Workspace::new()
        .config("context: { rag: { sources: [., .paddock] } } # kettle")
        .file(".paddock/state/a.md", "kettle")
        .file("open.md", "kettle");
    fs::hard_link(workspace.path("paddock.yaml"), workspace.path("config.md")).unwrap();
    assert_eq!(workspace.found("kettle"), ["open.md"]);
}

#[test]
fn links_are_not_followed_and_a_mount_is() {
    let workspace = indexing("").file("../outside/a.md", "kettle").file("notes/b.md", "teapot");
    symlink("../../outside", workspace.path("notes/folder")).unwrap();
    symlink("../../outside/a.md", workspace.path("notes/file.md")).unwrap();
    assert_eq!(workspace.found("kettle"), NOTHING);
    workspace.run(["index"]).succeeds().stderr_has("notes/folder is not indexed: it is a link");

    workspace.set_config("context: { rag: { sources: [notes/folder/a.md] } }");
    assert_eq!(workspace.found("kettle"), NOTHING);
    workspace.set_config("mounts: { data: ../outside }\ncontext: { rag: { sources: [/data] } }");
    assert_eq!(workspace.found("kettle"), ["data/a.md"]);
}

#[test]
fn a_file_that_is_not_text_is_named_and_the_rest_are_indexed() {
    let workspace = indexing("")
        .file("notes/good.MD", "kettle")
        .file("notes/empty.md", "")
        .file("notes/photo.png", "kettle")
        .file("notes/utf16.txt", b"k\0e\0")
        .file("notes/gbk.md", b"\xc4\xe3\xba\xc3")
        .file("notes/huge.md", "kettle ".repeat(700_000));
    for _ in 0..2 {
        workspace
            .run(["index"])
            .succeeds()
            .stdout_has("2 files")
            .stderr_has("notes/utf16.txt is not indexed: it is not UTF-8 text")
            .stderr_has("notes/gbk.md is not indexed: it is not UTF-8 text")
            .stderr_has("notes/huge.md is not indexed: it is larger than 4 MiB");
    }
    assert_eq!(workspace.found("kettle"), ["notes/good.MD"]);
}

#[test]
fn a_source_that_gives_nothing_is_named() {
    Workspace::new()
        .config("hide: [private]\ncontext: { rag: { sources: [ntoes, private, a.png] } }")
        .file("private/a.md", "kettle")
        .file("a.png", "kettle")
        .run(["search", "kettle"])
        .succeeds()
        .stderr_has("ntoes is not indexed: it is a source, but no such file")
        .stderr_has("private is not indexed: it is a source, but is hidden")
        .stderr_has("a.png is not indexed")
        .stderr_has("Nothing matches");
}

#[test]
fn sources_that_overlap_give_each_file_once() {
    let workspace = Workspace::new()
        .config("context: { rag: { sources: [notes/, ./notes/a.md] } }")
        .file("notes/a.md", "kettle");
    assert_eq!(workspace.found("kettle"), ["notes/a.md"]);
}
