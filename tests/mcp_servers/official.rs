//! The protocol's own servers and its conformance suite, which `.ci/install` puts in the folder
//! `PADDOCK_TEST_MCP`.

use std::env;
use std::process::Command;

use serde_json::json;

use super::{PYTHON, script};
use crate::runs::assert_has;
use crate::site::Site;
use crate::support::Workspace;

fn installed(path: &str) -> String {
    format!("{}/{path}", env::var("PADDOCK_TEST_MCP").expect("set PADDOCK_TEST_MCP"))
}

/// Adds the server as a user would, with the grants that are proposed.
fn add(workspace: &Workspace, program: &str, args: &[&str]) {
    workspace
        .run(
            [&["plugin", "add", "--mcp", "it", "--grant", "--", &installed(program)], args]
                .concat(),
        )
        .succeeds();
}

fn bare() -> Workspace {
    Workspace::new().config("plugins:\n  calc:\n")
}

/// Adds `lines` to the last entry of the config, which is the server's.
fn grant(workspace: &Workspace, lines: &str) {
    workspace.write(
        "paddock.yaml",
        format!("{}\n    {lines}\n", workspace.read("paddock.yaml").trim_end()),
    );
}

#[test]
#[ignore = "needs the official MCP servers"]
fn filesystem() {
    let workspace = bare().file("notes/a.md", "tea\n").file("notes/.env", "KEY=1");
    add(&workspace, "node_modules/.bin/mcp-server-filesystem", &["notes"]);
    let path = |name: &str| workspace.path("notes").join(name);
    assert_has(workspace.result_of("read_text_file", json!({ "path": path("a.md") })), "tea");
    assert_has(workspace.result_of("read_text_file", json!({ "path": path(".env") })), "ENOENT");
    workspace
        .call_tool("write_file", json!({ "path": path("a.md"), "content": "milk\n" }))
        .exits(3);
    assert_has(workspace.ask(), "-tea\\n+milk");
    assert_eq!(workspace.read("notes/a.md"), "tea\n");
}

#[test]
#[ignore = "needs the official MCP servers"]
fn memory() {
    let workspace = bare().file("memory/graph.jsonl", "");
    add(&workspace, "node_modules/.bin/mcp-server-memory", &[]);
    let file = workspace.path("memory/graph.jsonl");
    grant(&workspace, &format!("env: {{ MEMORY_FILE_PATH: {} }}", file.display()));
    let ada =
        json!({ "entities": [{ "name": "Ada", "entityType": "person", "observations": [] }] });
    assert_has(workspace.result_of("create_entities", ada.clone()), "memory");
    assert_eq!(workspace.read("memory/graph.jsonl"), "");

    grant(&workspace, "write: ['memory/**']\nrules: [{ action: write, then: allow }]");
    workspace.call_tool("create_entities", ada).succeeds();
    assert_has(workspace.result_of("read_graph", json!({})), "Ada");
}

#[test]
#[ignore = "needs the official MCP servers"]
fn git() {
    let workspace = bare().file("a.md", "tea\n");
    let git = |args: &[&str]| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]).args(args);
        String::from_utf8(git.current_dir(workspace.path("")).output().unwrap().stdout).unwrap()
    };
    for args in [&["init"][..], &["add", "a.md"], &["commit", "-m", "Add the tea"]] {
        git(args);
    }
    add(&workspace, "python/bin/mcp-server-git", &["--repository", "."]);
    let repo = workspace.path("");
    assert_has(workspace.result_of("git_log", json!({ "repo_path": repo })), "Add the tea");
    let refused = workspace
        .result_of("git_create_branch", json!({ "repo_path": repo, "branch_name": "other" }));
    assert_has(refused, ".git/");
    assert!(!git(&["branch"]).contains("other"));
}

#[test]
#[ignore = "needs the official MCP servers"]
fn fetch() {
    let (site, other, workspace) = (Site::start(), Site::start(), bare());
    add(&workspace, "python/bin/mcp-server-fetch", &["--ignore-robots-txt", "--allow-private-ips"]);
    grant(&workspace, &format!("http: [{}]", site.grant()));
    assert_has(workspace.result_of("fetch", json!({ "url": site.url("/a"), "raw": true })), "ok");
    assert_has(workspace.result_of("fetch", json!({ "url": other.url("/a"), "raw": true })), "403");
    assert_eq!((site.lines(), other.lines()), (vec!["GET /a".to_owned()], vec![]));
}

#[test]
#[ignore = "needs the conformance suite, and Node 22"]
fn conformance() {
    /// They test extensions for clients with no user: machine credentials, and an employer's sign-on.
    const NOT_APPLICABLE: [&str; 3] = [
        "auth/client-credentials-jwt",
        "auth/client-credentials-basic",
        "auth/cross-app-access-complete-flow",
    ];
    let folder = tempfile::tempdir().unwrap();
    let suite = |args: &[&str]| {
        let mut suite = Command::new(installed("node/bin/node"));
        suite.arg(installed("node_modules/.bin/conformance")).args(args);
        suite.current_dir(&folder).env("XDG_CACHE_HOME", folder.path()).output().unwrap()
    };
    let listed = String::from_utf8(suite(&["list", "--client"]).stdout).unwrap();
    let names = listed.lines().filter_map(|line| line.trim().strip_prefix("- ")?.split(' ').next());
    let names: Vec<_> = names.filter(|name| !NOT_APPLICABLE.contains(name)).collect();
    assert_eq!(names.len(), 23, "{listed}");
    let client =
        format!("{PYTHON} -B {} {}", script("conformance.py"), env!("CARGO_BIN_EXE_paddock"));
    for name in names {
        let output =
            suite(&["client", "--command", &client, "--scenario", name, "--timeout", "120000"]);
        assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
