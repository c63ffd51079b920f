//! Programs that do not stop by themselves.

use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use super::{ALLOW_WRITES, confined};
use crate::runs::assert_has;

/// Whether any process on the machine has `word` as an argument.
fn is_running(word: &str) -> bool {
    let commands = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .flat_map(|it| std::fs::read(it.path().join("cmdline")));
    commands.into_iter().any(|it| it.split(|byte| *byte == 0).any(|arg| arg == word.as_bytes()))
}

#[test]
fn too_many_processes() {
    let workspace = confined("write: [out], limits: { exec_processes: 20 }", ALLOW_WRITES);
    workspace.sh("for i in 1 2 3 4 5; do sleep 0.1 & done; wait").prints("");
    // A fork bomb whose depth is bounded, so that a fault in the guard cannot take the machine down.
    let bomb = "touch out; f() { [ $1 = 0 ] || { f $(($1 - 1)) & f $(($1 - 1)) & }; sleep 60; }; f 8 & sleep 60";
    assert_eq!(workspace.sh(bomb).notes("more than 20 processes").status, 137);
    assert!(!workspace.has("out"));
}

#[test]
fn too_much_memory() {
    let workspace = confined("limits: { exec_memory_mb: 100 }", "");
    let taking = |mb: u32, seconds: f32| {
        format!("import time; x = b'x' * ({mb} << 20); time.sleep({seconds})")
    };
    workspace.python(&taking(20, 0.1)).prints("");
    workspace.python(&taking(300, 60.0)).notes("more than 100 MiB of memory");
    let unmapped = "import mmap, time\nkept = []\nfor _ in range(50):\n m = mmap.mmap(-1, 20 << 20); m.write(bytes(20 << 20)); m.madvise(mmap.MADV_DONTNEED); kept.append(m)\ntime.sleep(60)";
    workspace.python(unmapped).notes("more than 100 MiB of memory");
}

#[test]
fn too_much_disk() {
    let filling = "mkdir -p target; head -c 200M /dev/zero > target/big; sleep 60";
    let workspace = confined("limits: { exec_disk_mb: 100 }", "").file(".gitignore", "target\n");
    workspace.sh(filling).notes("more than 100 MiB of the disk");
    confined("", "").sh("head -c 20M /dev/zero > /tmp/big").prints("").notes("/tmp was not kept");
    confined("", "").sh("head -c 300M /dev/zero > ~/big").fails_with("No space left");
}

#[test]
fn more_changes_than_a_call_may_make() {
    let workspace = confined("write: [out], limits: { write_mb: 1 }", ALLOW_WRITES);
    let args = json!({ "argv": ["sh", "-c", "mkdir out; echo a > out/a; truncate -s 1T out/big"] });
    assert_has(
        workspace.told("run_program", args),
        "raise `limits.write_mb`, or name its output in .gitignore",
    );
    assert!(!workspace.has("out"));
}

#[test]
fn folders_that_are_very_deep_or_closed() {
    let workspace = confined("", "").file(".gitignore", "target\n");
    let deep = "import os\nfor top in ['target', '/tmp/a', 'other']:\n os.mkdir(top); home = os.getcwd(); os.chdir(top)\n for _ in range(3000): os.mkdir('d'); os.chdir('d')\n os.chdir(home); os.chmod(top, 0)";
    workspace.python(deep).prints("");
    workspace.sh("ls").prints("");
}

#[test]
fn endless_output() {
    let workspace = confined("", "");
    assert_eq!(workspace.sh("yes | head -c 100000").stdout.len(), 100_000);
    let shell = crate::support::Workspace::new().config("plugins: { shell: { exec: [sh] } }");
    let told = shell.bash("sh -c yes > /dev/null");
    assert!(
        told.contains("printed more than 8 MiB") && told.ends_with("exit status 137"),
        "{told}"
    );
}

#[test]
fn running_out_of_time_keeps_the_output() {
    let workspace = confined("", "tools: [{ name: run_program, timeout_seconds: 10 }]");
    assert_eq!(workspace.sh("echo so far; sleep 600").notes("ran out of time").stdout, "so far\n");
}

#[test]
fn a_child_does_not_outlive_the_program() {
    let workspace = confined("", "");
    assert_eq!(workspace.sh("sleep 0.01 & wait").notes, [""; 0]);
    workspace.sh("setsid sleep 600.17 & echo done").prints("done").notes("left processes running");
    assert!(!is_running("600.17"));
}

#[test]
fn a_program_does_not_outlive_paddock() {
    let workspace = confined("", "");
    let args = json!({ "argv": ["sh", "-c", "setsid sleep 600.18 & sleep 600"] }).to_string();
    let mut paddock =
        workspace.command(["call", "run_program", &args]).stderr(Stdio::null()).spawn().unwrap();
    let wait_until = |running: bool| {
        let mut tries = 0..6000;
        assert!(tries.any(|_| {
            std::thread::sleep(Duration::from_millis(20));
            is_running("600.18") == running
        }));
    };
    wait_until(true);
    paddock.kill().unwrap();
    paddock.wait().unwrap();
    wait_until(false);
    workspace.sh("echo again").prints("again");
}
