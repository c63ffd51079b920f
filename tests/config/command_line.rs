//! `--json`, exit statuses and `init`.

use std::fs::File;
use std::io;

use serde_json::json;

use crate::support::{Outcome, Workspace};

#[test]
fn with_json_an_error_is_one_value_on_stdout() {
    let workspace = Workspace::new().config("plugnis:");
    for (args, words) in [(["tools", "--json"], "plugnis"), (["--json", "tols"], "tols")] {
        let error = workspace.run(args).exits(2).stderr_has(words).json();
        assert_eq!(error["status"], "failed");
        assert!(error["error"].as_str().unwrap().contains(words), "{error}");
    }
    assert_eq!(workspace.run(["tools"]).exits(2).stdout, "");
}

#[test]
fn help_and_version_succeed_whatever_the_config() {
    let workspace = Workspace::new().config("plugnis:");
    workspace.run(["--help"]).succeeds().stdout_has("Exit status");
    workspace.run(["--version"]).succeeds().stdout_has(env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let workspace = Workspace::new();
    let (_, writer) = io::pipe().unwrap();
    let output = workspace.command(["tools"]).stdout(writer).output().unwrap();
    Outcome::from(output).succeeds().never_says("panic");
}

#[test]
#[cfg(target_os = "linux")]
fn a_result_that_cannot_be_written_is_a_failure() {
    let workspace = Workspace::new();
    let output = workspace.command(["tools"]).stdout(File::create("/dev/full").unwrap()).output();
    Outcome::from(output.unwrap()).exits(1).stderr_has("cannot write the result");
}

#[test]
fn tools_shows_each_tool_as_a_function() {
    let workspace = Workspace::new().guest("greeter");
    workspace.set_config("tools: [{ name: greet, requires_human_approval: true }]");
    let listing = workspace.run(["tools"]).succeeds().stdout;
    assert_eq!(
        listing,
        "greet(name: string)  [greeter, read-only, asks first]\n    Greets someone.\n"
    );
}

#[test]
fn the_starter_workspace_loads_with_and_without_its_examples() {
    let workspace = Workspace::new();
    workspace.run(["init"]).succeeds().stdout_has("created paddock.yaml");
    assert!(workspace.tools().contains(&"delete_file".to_owned()));

    workspace.write("paddock.yaml", workspace.read("paddock.yaml").replace("\n  # ", "\n  "));
    let tools = workspace.tools();
    assert!(tools.contains(&"fetch_url".to_owned()) && !tools.contains(&"delete_file".to_owned()));
}

#[test]
fn each_shell_gets_completions_whatever_the_config() {
    let workspace = Workspace::new().config("plugnis:");
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        workspace.run(["completions", shell]).succeeds().stdout_has("approvals");
    }
    let json = workspace.run(["completions", "fish", "--json"]).succeeds().json();
    assert!(json["script"].as_str().unwrap().contains("complete -c paddock"));
    workspace.run(["completions", "cmd"]).exits(2).stderr_has("bash");
}

#[test]
fn init_never_overwrites() {
    let workspace = Workspace::new().file("new/prompts/system.md", "mine");
    let report = workspace.run(["init", "new", "--json"]).succeeds().json();
    assert_eq!(report["kept"], json!(["new/prompts/system.md"]));
    assert_eq!(workspace.read("new/prompts/system.md"), "mine");

    workspace.write("new/paddock.yaml", "project: mine");
    workspace.run(["init", "new"]).exits(1).stderr_has("already exists");
    assert_eq!(workspace.read("new/paddock.yaml"), "project: mine");
}
