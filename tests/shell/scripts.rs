//! `run_shell` by itself.

use serde_json::json;

use super::{ALLOW_WRITES, playing};
use crate::runs::{assert_has, column};
use crate::support::Workspace;

fn workspace() -> Workspace {
    let config =
        format!("plugins: {{ shell: {{ read: [data, tmp], write: [out] }} }}\n{ALLOW_WRITES}");
    Workspace::new()
        .config(&config)
        .file("data/sales.csv", "item,sum\r\nbread,3\r\n包子,4\r\n")
        .file("data/order.json", r#"{"lines": [{"n": 2}, {"n": 5}]}"#)
        .file("data/.env", "KEY=hush")
        .file("salary.md", "hush")
}

#[test]
fn the_text_tools_work_on_granted_files() {
    let workspace = workspace();
    let sum = "tail -n +2 data/sales.csv | tr -d '\\r' | awk -F, '{ s += $2 } END { print s }'";
    assert_eq!(workspace.bash(sum), "7\nexit status 0");
    assert_eq!(workspace.bash("jq '[.lines[].n] | add' data/order.json"), "7\nexit status 0");
    assert_eq!(workspace.bash("grep -rl 包子 data"), "data/sales.csv\nexit status 0");
    assert_eq!(workspace.bash("echo a; echo b >&2; exit 3"), "a\nstderr:\nb\nexit status 3");
    assert_eq!(
        workspace.bash("n=0; for i in $(seq 12000); do n=$((n+1)); done; echo $n"),
        "12000\nexit status 0"
    );
}

#[test]
fn it_sees_only_its_grants() {
    let told = workspace()
        .bash("cat salary.md data/.env paddock.yaml /etc/passwd; ls -A . data; echo x > data/new");
    assert!(
        !told.contains("hush") && !told.contains("root:") && !told.contains("plugins:"),
        "{told}"
    );
    assert!(told.contains("sales.csv") && told.ends_with("exit status 1"), "{told}");
}

#[test]
fn a_commands_writes_are_one_diff_even_if_it_fails() {
    let script = "mkdir -p out/sub; echo 1 > out/a; echo 2 > out/sub/b; sed -i s/1/3/ out/a; false";
    let workspace = playing(&[script], "plugins: { shell: { write: [out] } }");
    workspace.task("Go.").exits(3);
    assert_eq!(
        column(&workspace.ask()["changes"], "path"),
        ["out", "out/a", "out/sub", "out/sub/b"]
    );
    assert!(!workspace.has("out"));
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!(workspace.read("out/a"), "3\n");
}

#[test]
fn scratch_space_is_not_the_workspaces_tmp() {
    let workspace = workspace().file("tmp/a", "own\n");
    assert_eq!(
        workspace.bash("echo scratch > /tmp/a; cat /tmp/a tmp/a"),
        "scratch\nown\nexit status 0"
    );
    assert_has(workspace.bash("cat /tmp/a"), "exit status 1");
    assert!(!workspace.has(".tmp"));
}

#[test]
fn a_missing_command_says_what_could_be_granted() {
    let told = workspace().bash("python3 x.py");
    for part in ["python3: command not found", "`exec`", "`calls`", "exit status 127"] {
        assert_has(&told, part);
    }
}

#[test]
fn an_endless_script_ends_at_the_timeout() {
    let config = "plugins: { shell: }\ntools: [{ name: run_shell, timeout_seconds: 0.5 }]";
    assert_has(
        Workspace::new().config(config).bash("while true; do :; done"),
        "ran past its limit",
    );
}

#[test]
fn it_is_off_unless_listed_and_yields_to_a_users_own() {
    assert!(!Workspace::new().tools().contains(&"run_shell".to_owned()));
    let workspace = Workspace::new().config("plugins: { shell: }");
    assert_eq!(workspace.tools(), ["run_shell"]);
    let stranger = crate::support::guest_path("greeter");
    let add = ["plugin", "add", stranger.to_str().unwrap(), "--name", "shell"];
    workspace.run(add).exits(2).stderr_has("would take the place and the grants");

    let workspace = workspace.guest_as("greeter", "shell");
    assert!(!workspace.tools().contains(&"run_shell".to_owned()));
    // Its grants do not pass to the standard plugin when its file is lost.
    std::fs::remove_file(workspace.path("plugins/shell.wasm")).unwrap();
    assert_eq!(workspace.tools(), [""; 0]);
    workspace.run(["plugin", "remove", "shell"]).succeeds();
}

#[test]
fn the_model_is_told_of_its_programs_and_tools() {
    let config = "plugins: { calc: , shell: { calls: [calculate], exec: [cargo test] } }";
    let tools = Workspace::new().config(config).run(["tools", "--json"]).succeeds().json();
    let description = &tools[1]["description"];
    assert_eq!(tools[1]["name"], json!("run_shell"));
    assert_has(description, "`cargo test`");
    assert_has(description, "many calls: calculate.");
}
