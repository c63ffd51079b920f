//! `runs diff`

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::{probe, with_script};
use crate::support::Workspace;

const CONFIG: &str =
    "plugins: { probe: { write: [w], state: true } }\nrules: [{ action: write, then: allow }]";

fn write(path: &str, text: &str) -> Value {
    json!({ "op": "write", "path": path, "text": text })
}

fn rename(from: &str, to: &str) -> Value {
    json!({ "op": "rename", "from": from, "to": to })
}

fn remove(path: &str) -> Value {
    json!({ "op": "remove_file", "path": path })
}

/// Each file under `folder`, with whether it is executable.
fn files(root: &Path, folder: &Path) -> BTreeMap<PathBuf, (Vec<u8>, bool)> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(root.join(folder)).unwrap().map(Result::unwrap) {
        let (path, meta) = (folder.join(entry.file_name()), entry.metadata().unwrap());
        if meta.is_dir() {
            found.extend(files(root, &path));
        } else {
            let is_executable = meta.permissions().mode() & 0o100 != 0;
            found.insert(path, (fs::read(entry.path()).unwrap(), is_executable));
        }
    }
    found
}

fn seeded(workspace: Workspace) -> Workspace {
    let noise: Vec<u8> =
        (0..700_u32).map(|it| (it.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    let lines: String = (0..40).map(|it| format!("line {it}\n")).collect();
    let contents: [(&str, &[u8]); 13] = [
        ("long.txt", lines.as_bytes()),
        ("crlf.txt", b"a\r\nb\r\n"),
        ("unended.txt", b"a\nb"),
        ("latin1.txt", b"caf\xe9\n"),
        ("emptied.txt", b"x\n"),
        ("empty", b""),
        ("noise.bin", &noise),
        ("gone.bin", &noise),
        ("tool.sh", b"true\n"),
        ("gone.sh", b"false\n"),
        ("old name.txt", b"same\n"),
        ("source", b"source\n"),
        ("target", b"target\n"),
    ];
    contents.iter().for_each(|(name, bytes)| workspace.write(&format!("w/{name}"), bytes));
    for script in ["w/tool.sh", "w/gone.sh"] {
        fs::set_permissions(workspace.path(script), fs::Permissions::from_mode(0o755)).unwrap();
    }
    workspace
}

#[test]
fn git_applies_the_patch_forwards_and_backwards() {
    let at = |path: &str, offset: u64| json!({ "op": "write_at", "path": path, "offset": offset, "text": "XY" });
    let first = json!([
        at("w/long.txt", 0),
        at("w/noise.bin", 300),
        at("w/latin1.txt", 0),
        write("w/crlf.txt", "a\r\nc\rd\r\n"),
        write("w/unended.txt", "a\nc"),
        write("w/emptied.txt", ""),
        write("w/new empty", ""),
        write("w/new.bin", "a\0b"),
        write("w/with space.txt", "-- a\n++ b\n"),
        write("w/\"话\" é.txt", "\u{feff}odd\n"),
        write("w/brief.txt", "soon gone\n"),
        write("/.state/x", "private"),
        remove("w/empty"),
        remove("w/gone.bin"),
        remove("w/gone.sh"),
        rename("w/old name.txt", "w/nouveau é.txt"),
        rename("w/source", "w/target"),
    ]);
    let second = json!([
        at("w/long.txt", 290),
        at("w/tool.sh", 0),
        { "op": "mkdir", "path": "w/bin" },
        rename("w/tool.sh", "w/bin/tool"),
        remove("w/brief.txt"),
    ]);
    let workspace =
        seeded(with_script(json!([probe(first), probe(second), "Done."]), CONFIG).guest("probe"));
    assert_eq!(workspace.task("Go.").succeeds().statuses(), ["ok", "ok"]);
    let printed = workspace.run(["runs", "diff", "last"]).succeeds().never_says(".state");
    let patch = printed.stdout_has("+c\rd\r\n").stdout_has("deleted file mode 100755").stdout;
    assert_eq!(workspace.run(["runs", "diff", "last", "--json"]).json()["patch"], patch);

    let copy = seeded(Workspace::new()).file("run.patch", &patch);
    let state = |it: &Workspace| files(&it.path(""), Path::new("w"));
    let before = state(&copy);
    for (flags, expected) in [(&[][..], state(&workspace)), (&["-R"], before)] {
        let mut git = Command::new("git");
        git.current_dir(copy.path("")).env("GIT_DIR", "none").env("GIT_CONFIG_GLOBAL", "/dev/null");
        // The tests need only Rust.
        let Ok(applied) = git.arg("apply").args(flags).arg("run.patch").output() else { return };
        assert!(applied.status.success(), "{}\n{patch}", String::from_utf8_lossy(&applied.stderr));
        // Git gives no deleted file its mode back, not from its own patches either.
        let _ = fs::set_permissions(copy.path("w/gone.sh"), fs::Permissions::from_mode(0o755));
        assert_eq!(state(&copy), expected, "{flags:?}");
    }
}

#[test]
fn a_patch_is_raw_in_a_pipe_inert_at_a_terminal_and_empty_once_undone() {
    let replies = json!([probe(json!([write("w/a", "\u{1b}]0;title\u{7}\n")])), "Done."]);
    let workspace = with_script(replies, CONFIG).guest("probe").file("w/a", "");
    workspace.task("Go.").succeeds();
    workspace.run(["runs", "diff", "last"]).succeeds().stdout_has("+\u{1b}]0;title\u{7}\n");
    let screen = workspace.terminal(["runs", "diff", "last"]).exp_eof().unwrap();
    assert!(screen.contains("title") && !screen.contains("\u{1b}]"), "{screen:?}");
    workspace.run(["runs", "undo", "last"]).succeeds();
    assert_eq!(workspace.run(["runs", "diff", "last"]).succeeds().stdout, "");
}
