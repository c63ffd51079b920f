//! The config is found by walking up.

use std::fs;
use std::os::unix::fs::{lchown, symlink};

use super::{answering, latest};
use crate::runs::{assert_has, with_server};
use crate::support::Workspace;

const HIDING: &str = "hide: [src/secret.md]\nplugins: { files: { read: ['**'] } }";
const SOMEONE_ELSE: u32 = 54_321;

#[test]
fn the_policy_holds_in_every_folder_below_its_config() {
    let workspace = Workspace::new()
        .config(HIDING)
        .file("src/secret.md", "SECRET")
        .file("src/open.md", "OPEN")
        .file("src/.git/HEAD", "A repository inside does not end the search.");
    let read = |folder: &str, path: &str| {
        workspace.run_in(folder, &["call", "read_file", &format!(r#"{{"path": "{path}"}}"#)])
    };
    for folder in ["src", "src/deep/er"] {
        read(folder, "secret.md").exits(1).never_says("SECRET");
        read(folder, "src/secret.md").exits(1).never_says("SECRET");
        read(folder, "src/open.md").succeeds().stdout_has("OPEN").stderr_has("paths start at");
    }
    assert!(workspace.has(".paddock") && !workspace.has("src/.paddock"));
}

#[test]
fn the_nearest_config_counts_and_a_faulty_one_is_never_passed_over() {
    let workspace = Workspace::new().config(HIDING).file("a/paddock.yaml", "plugins: { calc: }");
    let tools = || workspace.run_in("a/b", &["tools", "--json"]);
    assert_eq!(tools().succeeds().names(), ["calculate"]);
    workspace.write("a/paddock.yaml", "plugnis:");
    tools().exits(2).stderr_has("a/paddock.yaml");
    fs::rename(workspace.path("a/paddock.yaml"), workspace.path("a/paddock.yml")).unwrap();
    tools().exits(2).stderr_has("a/paddock.yml").stderr_has("rename it");
    symlink("gone.yaml", workspace.path("a/paddock.yaml")).unwrap();
    tools().exits(2).stderr_has("cannot read the config");
}

/// Only root can give a file away, so for anyone else this ends after the allowed case.
#[test]
fn a_config_of_another_user_is_refused_until_it_is_named() {
    let workspace = Workspace::new().file("real.yaml", "plugins: { calc: }");
    symlink("real.yaml", workspace.path("between.yaml")).unwrap();
    symlink("between.yaml", workspace.path("paddock.yaml")).unwrap();
    workspace.run_in("sub", &["tools"]).succeeds().stdout_has("calculate");
    if !rustix::process::geteuid().is_root() {
        return;
    }
    for file in ["real.yaml", "between.yaml", "paddock.yaml"] {
        lchown(workspace.path(file), Some(SOMEONE_ELSE), None).unwrap();
        for folder in ["", "sub"] {
            let refused = workspace.run_in(folder, &["tools"]).exits(2);
            refused.stderr_has("another user (uid 54321)").stderr_has("--config");
        }
        let named = workspace.run_in("sub", &["tools", "--config", "../paddock.yaml"]);
        named.succeeds().stdout_has("calculate");
        lchown(workspace.path(file), Some(0), None).unwrap();
    }
}

#[test]
fn init_and_demo_work_in_a_subfolder_whatever_is_above() {
    let workspace = Workspace::new().config("plugnis:");
    workspace.run_in("sub", &["demo"]).succeeds();
    workspace.run_in("sub", &["init"]).succeeds();
    workspace.run_in("sub", &["tools"]).succeeds();
    assert_eq!(workspace.read("paddock.yaml"), "plugnis:");
}

#[test]
fn the_model_is_told_the_current_folder_unless_that_is_hidden() {
    let server = answering();
    let workspace = with_server(&server, "hide: [private]");
    let system = |folder: &str| {
        workspace.run_in(folder, &["run", "Hello"]).succeeds();
        latest(&server).texts("system").concat()
    };
    assert_has(system("src/net"), r#"The user is in its folder "src/net"."#);
    workspace.run(["runs", "replay", "last"]).succeeds();
    assert_eq!(system("private/plans"), system(""));
}
