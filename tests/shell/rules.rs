//! The `exec` grant and action.

use serde_json::json;

use super::{confined, playing};
use crate::runs::assert_has;
use crate::support::Workspace;

#[test]
fn only_a_listed_program_starts_and_only_with_its_fixed_arguments() {
    let workspace =
        Workspace::new().guest("caller").config("plugins: { caller: { exec: [echo fine] } }");
    workspace.program(&["echo", "fine", "day"]).prints("fine day");
    for argv in [&["echo", "other"][..], &["echo"], &["/bin/echo", "fine"], &["sh"], &[]] {
        assert_has(
            workspace.told("run_program", json!({ "argv": argv })),
            "no grant lets the plugin run",
        );
    }
    workspace.call_tool("run_program", json!({ "argv": ["echo", "other"] }));
    workspace.run(["runs", "show", "last"]).stdout_has(r#"exec: ["echo other"]"#);
    let told = Workspace::new().guest("caller").told("run_program", json!({ "argv": ["echo"] }));
    assert_has(told, "no grant lets the plugin run");
}

#[test]
fn rules_see_the_program_and_its_arguments() {
    let config = r#"
        plugins: { shell: { exec: [/usr/bin/printf] } }
        rules:
          - action: exec
            when: program == 'printf' && 'publish' in argv
            then: deny
            examples:
              - { argv: [/usr/bin/printf, publish], expect: deny }
              - { argv: [/usr/bin/printf, test], expect: allow }
    "#;
    let workspace = Workspace::new().config(config);
    workspace.run(["policy", "check"]).succeeds();
    assert_eq!(workspace.bash("/usr/bin/printf test"), "test\nexit status 0");
    assert_has(workspace.bash("/usr/bin/printf publish"), "rule 1 forbids this");
    workspace.run(["policy", "explain", "last"]).succeeds().stdout_has("only rule 1 matches");
}

#[test]
fn a_start_that_asks_waits_and_a_no_stands() {
    let config = "plugins: { shell: { exec: [sh] } }\nrules: [{ action: exec, then: ask }]";
    for (answer, expected) in [("approve", "ran\nexit status 0"), ("deny", "a person declined")] {
        let workspace = playing(&["sh -c 'echo ran'"], config);
        workspace.task("Go.").exits(3);
        let ask = workspace.ask();
        assert_eq!(
            (&ask["action"], &ask["argv"]),
            (&json!("exec"), &json!(["sh", "-c", "echo ran"]))
        );
        workspace
            .run(["approvals", "show", ask["id"].as_str().unwrap()])
            .stdout_has("sh -c \"echo ran\"");
        workspace.answer(&[answer]);
        workspace.resume().succeeds();
        assert_has(&workspace.observations()[0], expected);
    }
}

#[test]
fn a_program_counts_as_having_read_all_that_it_could() {
    let is_private = |config: &str| {
        let workspace = confined("read: [docs]", config).file("docs/a", "");
        workspace.sh("true");
        workspace.shown()["marks"]["private"].is_string()
    };
    assert!(is_private("") && !is_private("public: [docs]"));
}

#[test]
fn data_does_not_reach_a_run_without_its_marks_through_the_cache() {
    let config = "plugins: { files: { read: [a] }, shell: { exec: [sh], calls: [read_file] } }";
    let workspace = Workspace::new().config(config).file(".gitignore", "*.log").file("a", "hush");
    workspace.bash("read_file --path a | sh -c 'cat > x.log'");
    assert_has(workspace.bash("read_file --path a > /dev/null; sh -c 'cat x.log'"), "hush");
    assert_has(workspace.bash("sh -c 'cat x.log'"), "No such file");
}

#[test]
fn mistakes_in_the_config_name_their_cure() {
    let cases = [
        ("exec: [./run.sh]", "a name without a slash, or an absolute path"),
        ("exec: ['cargo *']", "any further arguments are allowed anyway"),
        ("exec: ['']", "it is empty"),
        ("exec_paths: [/opt]", "list one, or take this out"),
        ("exec: [sh], exec_paths: [vendor]", "must start with `/` or `~/`"),
        ("exec: [sh], exec_paths: ['~/']", "too wide"),
        ("limits: { exec_processes: 0 }", "must be from 1"),
    ];
    for (entry, cure) in cases {
        Workspace::new()
            .config(&format!("plugins: {{ shell: {{ {entry} }} }}"))
            .run(["tools"])
            .exits(2)
            .stderr_has(cure);
    }
    let rule = "rules: [{ action: exec, when: program == 'cargo publish', then: deny }]";
    Workspace::new().config(rule).run(["tools"]).exits(2).stderr_has("the rest is in `argv`");
}

#[test]
fn one_yes_starts_one_program() {
    let workspace = playing(
        &["sh -c :; sh -c :"],
        "plugins: { shell: { exec: [sh] } }\nrules: [{ action: exec, then: ask }]",
    );
    workspace.task("Go.").exits(3);
    for code in [3, 0] {
        workspace.answer(&["approve"]);
        workspace.resume().exits(code);
    }
}
