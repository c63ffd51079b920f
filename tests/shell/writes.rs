//! What becomes of a program's writes.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{ALLOW_WRITES, confined, playing};
use crate::runs::{assert_has, column};
use crate::site::Site;
use crate::support::Workspace;

const SHELL: &str = "plugins: { shell: { write: ['**'], exec: [sh] } }\n";

fn writing(grants: &str) -> Workspace {
    confined(grants, ALLOW_WRITES).file("src/a", "a").file("src/sub/b", "b").file("README", "r")
}

#[test]
fn the_shells_and_the_programs_writes_are_one_diff_that_can_be_undone() {
    let script = "echo 1 > a; rm gone; echo 2 > /tmp/t; sh -c 'ls; cat a /tmp/t > b; rm old; echo 3 > /tmp/u'; cat b /tmp/u";
    let workspace = playing(&[script], SHELL).file("gone", "g").file("old", "o");
    workspace.task("Go.").exits(3);
    assert_eq!(column(&workspace.ask()["changes"], "path"), ["a", "b", "gone", "old"]);
    assert!(workspace.has("old") && !workspace.has("b"));
    workspace.answer(&["approve"]);
    workspace.resume().succeeds();
    assert_eq!(workspace.observations(), ["a\nold\nscript.json\n1\n2\n3\nexit status 0"]);
    workspace.run(["runs", "undo", "last"]).succeeds();
    assert!(workspace.has("old") && workspace.has("gone") && !workspace.has("b"));
}

#[test]
fn a_program_sees_what_is_held_for_review() {
    let scripts = [
        "mkdir d; echo new > d/a; rm b; mv c e",
        "sh -c 'cat d/a e; test ! -e b -a ! -e c && echo more >> d/a'",
    ];
    let workspace = playing(&scripts, &format!("{SHELL}approvals: {{ review: end }}"))
        .file("b", "b")
        .file("c", "c\n");
    workspace.task("Go.").exits(3);
    assert_eq!(workspace.observations()[1], "new\nc\nexit status 0");
    assert_has(workspace.ask()["diff"].as_str().unwrap(), "+new\n+more\n");
    assert!(workspace.has("b") && !workspace.has("d"));
}

#[test]
fn folders_are_deleted_replaced_and_moved() {
    let workspace = writing("write: [src, lib]").file("src/old/c", "c").file("src/file", "f");
    let script = "mv src/sub lib; rm -r src/old src/file src/a; mkdir -p src/old/new src/a; echo x > src/a/x; touch README";
    assert_eq!(workspace.sh(&script.replace("; touch README", "")).prints("").notes, [""; 0]);
    workspace
        .sh("find . | sort | tr '\\n' ' '")
        .prints(". ./lib ./lib/b ./src ./src/a ./src/a/x ./src/old ./src/old/new");
}

#[test]
fn a_write_outside_the_grants_is_refused_and_named() {
    let workspace = writing("write: [src], read: ['**']");
    let script = "echo x > src/a; echo x > README; echo x > paddock.yaml; echo x > src/.env; mkdir src/.git; echo x > src/.git/config";
    let ran = workspace.sh(script).notes("README was not kept").notes("paddock.yaml was not kept");
    ran.notes("src/.env was not kept").notes("src/.git/config was not kept");
    assert_eq!([workspace.read("src/a"), workspace.read("README")], ["x\n", "r"]);
    assert!(!workspace.has("src/.env") && !workspace.has("src/.git"));
    workspace.run(["runs", "show", "last", "--full"]).stdout_has(r#"write: ["README"]"#);
    assert_eq!(workspace.sh("touch README; cat README").prints("r").notes, [""; 0]);
}

#[test]
fn a_move_out_of_the_grants_loses_no_file() {
    let workspace = writing("write: [src]");
    workspace.sh("mv src/a elsewhere").notes("nothing was deleted");
    assert!(workspace.has("src/a") && !workspace.has("elsewhere"));
}

#[test]
fn deleting_a_folder_spares_what_the_program_did_not_see() {
    let rules = "rules: [{ action: write, then: allow }, { action: read, when: path == 'src/sub/c', then: deny }]";
    let workspace = confined("write: [src]", rules)
        .file("src/sub/b", "")
        .file("src/sub/c", "")
        .file("src/.env", "");
    workspace.sh("rm -r src").notes("was not kept");
    assert!(!workspace.has("src/sub/b") && workspace.has("src/sub/c") && workspace.has("src/.env"));
}

#[test]
fn links_special_files_and_permission_bits_never_land() {
    let workspace = writing("write: [src]");
    let script = "ln -s /etc/hosts src/link; mkfifo src/fifo; chmod 4755 src/a; echo x > src/new; chmod +x src/new; touch src/$(printf '\\377')";
    let ran =
        workspace.sh(script).notes("src/link was not kept: it is a link").notes("it is a FIFO");
    ran.notes("permission bits of src/a").notes("permission bits of src/new").notes("not UTF-8");
    let mode = |path| workspace.path(path).metadata().unwrap().permissions().mode() & 0o7111;
    assert_eq!([mode("src/a"), mode("src/new")], [0, 0]);
    assert_eq!(std::fs::read_dir(workspace.path("src")).unwrap().count(), 3);
}

#[test]
fn what_git_ignores_stays_in_a_cache_that_lasts_and_never_lands() {
    let workspace = writing("write: [src], read: [.gitignore]")
        .file(".gitignore", "\u{feff}/target/\r\n*.log\r\n")
        .file("src/.gitignore", "!keep.log\n");
    let script = "mkdir -p target src/.cache; echo '*' > src/.cache/.gitignore; echo built > target/x; ln -s x target/y; echo l > src/a.log; echo k > src/keep.log";
    workspace.sh(script).notes("only programs see: src/.cache, src/a.log, target");
    assert_eq!(workspace.sh("cat target/y src/a.log").prints("built\nl").notes, [""; 0]);
    assert!(workspace.has("src/keep.log"));
    assert!(
        !workspace.has("target") && !workspace.has("src/a.log") && !workspace.has("src/.cache")
    );

    // What was built under wider grants may hold what is now hidden.
    workspace.set_config("plugins: { caller: { exec: [sh], read: [.gitignore] } }");
    workspace.sh("cat target/x").fails_with("No such file");
}

#[test]
fn a_link_in_the_cache_leads_the_host_nowhere() {
    let outside = Workspace::new().file("x", "safe");
    let link = format!("sh -c 'ln -s {} target'", outside.path("").display());
    let scripts = [&*link, "mkdir target; echo new > target/x; sh -c 'cat target/x'"];
    let workspace =
        playing(&scripts, &format!("{SHELL}{ALLOW_WRITES}")).file(".gitignore", "target\n");
    workspace.task("Go.").succeeds();
    assert_eq!(workspace.observations()[1], "new\nexit status 0");
    assert_eq!(outside.read("x"), "safe");
}

#[test]
fn a_change_that_was_thrown_away_leaves_no_stale_build() {
    let build = "sh -c 'mkdir -p target; [ target/a -nt a ] || { sleep 0.02; cp a target/a; echo built; }; cat target/a'";
    let scripts = [&*format!("echo new > a; {build}"), build];
    let config = format!("{SHELL}approvals: {{ review: end }}");
    let workspace = playing(&scripts, &config).file(".gitignore", "target\n").file("a", "old\n");
    workspace.task("Go.").exits(3);
    assert_has(&workspace.observations()[0], "built\nnew\n");
    assert_eq!(workspace.observations()[1], "new\nexit status 0");
    workspace.answer(&["deny"]);
    assert_eq!(workspace.bash(build), "built\nold\nexit status 0");
    assert_eq!(workspace.bash(build), "old\nexit status 0");
}

#[test]
fn an_edit_made_while_the_program_runs_is_a_conflict() {
    let workspace = Workspace::new().file("a", "old");
    let file = workspace.path("a");
    let site =
        Site::with(move |_, _| std::fs::write(&file, "theirs").ok().map(|()| (200, String::new())));
    let rules =
        "public: [a]\nrules: [{ action: write, then: allow }, { action: exec, then: allow }]";
    let config = format!(
        "plugins: {{ caller: {{ exec: [python3], write: [a], http: [{}] }} }}\n{rules}",
        site.grant()
    );
    let workspace = workspace.guest("caller").config(&config);
    let script = format!(
        "import urllib.request as r; open('a', 'w').write('ours'); r.urlopen('{}')",
        site.url("/")
    );
    assert_has(
        workspace.told("run_program", json!({ "argv": ["python3", "-c", script] })),
        "changed",
    );
    assert_eq!(workspace.read("a"), "theirs");
}

#[test]
fn a_file_that_the_program_did_not_see_is_neither_replaced_nor_guessed() {
    let rules = "rules: [{ action: write, then: allow }, { action: read, when: path == 'src/pin', then: deny }]";
    let workspace = confined("write: [src], state: true", rules).file("src/pin", "1234");
    let [right, wrong] =
        ["1234", "0000"].map(|guess| workspace.sh(&format!("printf {guess} > src/pin")).notes);
    assert!(right == wrong && !right.is_empty(), "{right:?}");
    assert_eq!(workspace.read("src/pin"), "1234");
    workspace.sh("mkdir .state; echo x > .state/x").notes(".state/x was not kept");
}

#[test]
fn ignored_output_in_a_new_folder_lasts() {
    let workspace = writing("write: [src]").file(".gitignore", "*.o\n");
    workspace.sh("mkdir build; echo built > build/a.o");
    workspace.sh("cat build/a.o").prints("built");
    assert!(!workspace.has("build"));
}

#[test]
fn a_move_onto_a_link_loses_no_file() {
    let workspace = writing("write: [src]");
    std::os::unix::fs::symlink("sub", workspace.path("src/link")).unwrap();
    workspace.sh("mv -T src/a src/link").notes("nothing was deleted");
    assert!(workspace.has("src/a"));
}
