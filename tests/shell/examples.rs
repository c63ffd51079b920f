//! `examples/coder`, a skill's script, and what `init` sets up.

use std::env;

use super::playing;
use crate::runs::{assert_has, column};
use crate::support::Workspace;

/// With the test's own Rust toolchain where the example expects it.
fn with_toolchain(workspace: Workspace) -> Workspace {
    for (variable, name) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        let real =
            env::var_os(variable).map_or_else(|| env::home_dir().unwrap().join(name), Into::into);
        std::os::unix::fs::symlink(real, workspace.path(&format!("../{name}"))).unwrap();
    }
    workspace
}

/// Plays the example's script, which tests, edits and tests again.
fn fixes(language: &str, file: &str, prepare: fn(Workspace) -> Workspace) -> Workspace {
    let workspace = prepare(Workspace::new().folder(".", &format!("examples/coder/{language}")));
    let before = workspace.read(file);
    assert_eq!(workspace.task("Fix the failing test.").exits(3).statuses(), ["ok"; 3]);
    let told = workspace.observations();
    assert!(!told[0].ends_with("exit status 0") && told[0].contains("discount"), "{}", told[0]);
    assert!(told[2].ends_with("exit status 0"), "{}", told[2]);
    assert_eq!(column(&workspace.ask()["changes"], "path"), [file]);
    assert_eq!(workspace.read(file), before);
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_ne!(workspace.read(file), before);
    workspace
}

#[test]
fn the_python_example() {
    fixes("python", "cart.py", |it| it);
}

#[test]
#[ignore = "needs node in the system's folders"]
fn the_node_example() {
    fixes("node", "cart.mjs", |it| it);
}

#[test]
#[ignore = "needs rustup"]
fn the_rust_example_whose_second_test_is_incremental() {
    let workspace = fixes("rust", "src/lib.rs", with_toolchain);
    assert_has(workspace.bash("cargo test"), "1 passed");
    let again = workspace.bash("cargo test");
    assert!(again.contains("1 passed") && !again.contains("Compiling"), "{again}");
    assert!(!workspace.has("target"));
}

#[test]
fn a_skills_script_runs_and_cannot_be_changed() {
    let skill =
        "---\nname: count\ndescription: Counts words.\n---\nRun scripts/count.py on the file.";
    let folder = ".agents/skills/count";
    let script = format!(
        "python3 {folder}/scripts/count.py < notes; python3 -c \"open('{folder}/SKILL.md', 'w')\""
    );
    let workspace = playing(&[&script], "plugins: { shell: { write: ['**'], exec: [python3] } }")
        .file(&format!("{folder}/SKILL.md"), skill)
        .file(&format!("{folder}/scripts/count.py"), "print(len(input().split()))")
        .file("notes", "one two three\n");
    workspace.task("Count the words.").succeeds();
    let told = workspace.observations().remove(0);
    assert!(told.starts_with("3\n") && told.contains("SKILL.md was not kept"), "{told}");
}

#[test]
fn init_offers_the_programs_of_the_project_that_it_finds() {
    let project = || Workspace::new().file("pyproject.toml", "");
    let offered = project();
    offered.run(["init"]).succeeds().stderr_has("this Python project");
    assert!(!offered.tools().contains(&"run_shell".to_owned()));
    offered.write(
        "paddock.yaml",
        offered
            .read("paddock.yaml")
            .replace("  # shell:", "  shell:")
            .replace("  #   exec:", "    exec:"),
    );
    assert!(offered.tools().contains(&"run_shell".to_owned()));

    let asked = project();
    let mut terminal = asked.terminal(["init"]);
    terminal.exp_string("run python3 confined?").unwrap();
    terminal.send_line("y").unwrap();
    terminal.exp_eof().unwrap();
    assert_eq!(asked.bash("python3 -c 'print(6 * 7)'"), "42\nexit status 0");
    assert_has(asked.read("prompts/system.md"), "at work on the Python project");
    assert!(offered.has("notes/welcome.md") && !asked.has("notes"));

    let both = with_toolchain(project().file("Cargo.toml", ""));
    both.run(["init", "--exec"]).succeeds();
    assert_has(both.read("paddock.yaml"), "\"~/.rustup\"");
    Workspace::new().run(["init", "--exec"]).exits(1).stderr_has("found no Rust");
}
