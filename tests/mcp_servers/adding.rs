//! `plugin add --mcp`

use serde_json::json;

use super::{ALLOW_CALLS, PYTHON, Remote, script};
use crate::runs::assert_has;
use crate::support::Workspace;

#[test]
fn a_command_is_added_with_its_tools_shown_and_its_grants_only_proposed() {
    let workspace =
        Workspace::new().config("# Mine.\nplugins:\n  calc:\n").file("notes/a.md", "tea");
    let add = |flags: &[&str]| {
        workspace.run(
            [
                &["plugin", "add", "--mcp", "it"],
                flags,
                &["--", PYTHON, &script("local.py"), "notes"],
            ]
            .concat(),
        )
    };
    add(&[])
        .succeeds()
        .stdout_has("Does count.")
        .stdout_has("not granted")
        .stdout_has(r#"write: ["notes/**"]"#);
    assert!(
        !workspace.read("paddock.yaml").contains("exec_paths")
            && !workspace.has_recorded("Does count.")
    );
    add(&[]).exits(1).stderr_has("--replace");
    add(&["--replace", "--grant"]).succeeds();
    assert_has(workspace.read("paddock.yaml"), "# Mine.");
    assert_has(workspace.result_of("read", json!({ "path": "notes/a.md" })), "tea");
}

#[test]
fn a_server_that_does_not_answer_is_not_added() {
    let workspace = Workspace::new().config("plugins: { calc: }");
    let add = |command: &[&str]| {
        workspace.run([&["plugin", "add", "--mcp", "it", "--"], command].concat())
    };
    add(&["no-such-program"]).exits(1).stderr_has("not installed");
    add(&["npx", "-y", "some-server"]).exits(1).stderr_has("npm install --global some-server");
    workspace
        .run(["plugin", "add", "--mcp", "it", "http://a.example"])
        .exits(2)
        .stderr_has("https://");
    assert_eq!(workspace.read("paddock.yaml").trim(), "plugins: { calc: }");
}

#[test]
fn a_url_is_added_with_a_prefix_if_a_name_is_taken() {
    let remote = Remote::start(json!({ "tools": { "calculate": "Mine." } }));
    let workspace = Workspace::new();
    workspace
        .run(["plugin", "add", "--mcp", "fetch", &remote.url()])
        .succeeds()
        .stdout_has("Added `fetch-mcp`");
    let tools = workspace.tools();
    assert!(
        ["calculate", "fetch-mcp_calculate"].iter().all(|name| tools.iter().any(|it| it == name)),
        "{tools:?}"
    );
}

#[test]
fn an_imported_file_leaves_its_keys_behind() {
    let remote = Remote::start(json!({ "key": "remote-key-value" }));
    let local = json!({
        "command": PYTHON,
        "args": ["${workspaceFolder}/server/local.py", "--api-key", "argument-key-value", "postgres://me:url-key-value@db/app"],
        "env": { "GITHUB_TOKEN": "env-key-value", "SHOP_KEY": "${input:shop}", "LEVEL": 3 },
    });
    let servers = json!({
        "local": local,
        "my tracker": { "url": remote.url(), "headers": { "Authorization": "Bearer remote-key-value" } },
        "leaky": { "url": format!("{}?api_key=query-key-value", remote.url()) },
        "odd": { "command": "x", "args": "odd-key-value" },
    });
    for (section, start) in [("mcpServers", ""), ("servers", "\u{feff}// Mine.\r\n")] {
        let file = format!("{start}{}", json!({ section: servers }));
        let workspace = Workspace::new().server().file("../mcp.json", file);
        let imported =
            workspace.run(["plugin", "add", "--mcp", "../mcp.json", "--grant"]).succeeds();
        let imported =
            imported.stdout_has("Imported 2 of 4 servers").stderr_has("its URL holds a key");
        imported.stdout_has("set the variable MY_TRACKER_TOKEN").never_says("key-value");
        assert!(!workspace.has_recorded("key-value"));
        let config = workspace.read("paddock.yaml");
        for part in [
            r#"env: "GITHUB_TOKEN", origin: "https://api.github.com""#,
            r#"env: "LOCAL_API_KEY""#,
            r#"LEVEL: "3""#,
        ] {
            assert_has(&config, part);
        }
        let listed = workspace.env("MY_TRACKER_TOKEN", "remote-key-value").run(["plugin", "list"]);
        listed.stdout_has("local [pinned]").stdout_has("my-tracker [pinned]");
    }
}

#[test]
fn npx_is_replaced_by_the_package_that_it_has_installed() {
    let package = "../.npm/_npx/1/node_modules/@a/server";
    let program = format!("#!{PYTHON}\n{}", std::fs::read_to_string(script("local.py")).unwrap());
    let workspace = Workspace::new()
        .file(&format!("{package}/package.json"), r#"{ "bin": { "server": "main" } }"#)
        .file(&format!("{package}/tools.py"), std::fs::read(script("tools.py")).unwrap())
        .file(&format!("{package}/main"), program);
    let executable = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(workspace.path(&format!("{package}/main")), executable).unwrap();
    workspace.run(["plugin", "add", "--mcp", "it", "--", "npx", "-y", "@a/server"]).succeeds();
    assert_has(workspace.result_of("count", json!({})), "call 1");
    assert!(!workspace.shown().to_string().contains("could read"));
}

#[test]
fn a_file_that_is_no_list_of_servers_is_refused() {
    let deep = "[".repeat(100_000);
    for (text, cause) in [
        ("{ \"a\":\n oops }", "not valid JSON at line 2"),
        ("{}", "lists nothing"),
        (&deep, "too large"),
    ] {
        Workspace::new()
            .file("a.json", text)
            .run(["plugin", "add", "--mcp", "a.json"])
            .exits(2)
            .stderr_has(cause);
    }
}

#[test]
fn a_file_gets_a_variable_that_is_set_only_as_a_grant_and_keeps_its_plain_headers() {
    let remote = Remote::start(json!({ "key": "the-users-key", "headers": { "X-Version": "1" } }));
    let headers = json!({ "Authorization": "Bearer ${MINE}", "X-Version": "1" });
    let file = json!({ "mcpServers": { "it": { "url": remote.url(), "headers": headers } } });
    let workspace = Workspace::new()
        .config(ALLOW_CALLS)
        .file("a.json", file.to_string())
        .env("MINE", "the-users-key");
    workspace.run(["plugin", "add", "--mcp", "a.json"]).succeeds().stdout_has("not granted");
    workspace.tools();
    assert_eq!(remote.seen("initialize"), 0);
    workspace.run(["plugin", "add", "--mcp", "a.json", "--replace", "--grant"]).succeeds();
    assert_has(workspace.result_of("count", json!({})), "call 1");
}

#[test]
fn a_project_with_bin_and_lib_is_no_package() {
    let workspace = Workspace::new().file("../app/lib/a.rb", "").file("../app/bin/server", "");
    let program = workspace.path("../app/bin/server").canonicalize().unwrap();
    workspace.write("a.json", json!({ "servers": { "it": { "command": program } } }).to_string());
    workspace.run(["plugin", "add", "--mcp", "a.json"]).succeeds().stdout_has("app/bin\"]");
    assert!(!workspace.read("paddock.yaml").contains("exec_paths"));
}
