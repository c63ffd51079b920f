//! What a program can see and do, each beside what it cannot.

use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;

use serde_json::json;

use super::{ALLOW_WRITES, confined};
use crate::runs::assert_has;
use crate::support::Workspace;

#[test]
fn the_workspace_is_at_its_real_path_and_holds_only_what_is_granted() {
    let workspace = confined("read: ['src/**', docs/a.md]", "hide: [src/private]")
        .file("src/lib.rs", "seen")
        .file("src/deep/.env", "hush")
        .file("src/deep/server.key", "hush")
        .file("src/private/a", "hush")
        .file("docs/a.md", "seen")
        .file("docs/b.md", "hush")
        .file("salary.md", "hush");
    workspace.sh("pwd").prints(workspace.path("").to_str().unwrap().trim_end_matches('/'));
    workspace
        .sh("find . | sort | tr '\\n' ' '")
        .prints(". ./docs ./docs/a.md ./src ./src/deep ./src/lib.rs");
    workspace.sh("cat src/lib.rs docs/a.md").prints("seenseen");
    for path in ["salary.md", "src/deep/.env", "src/private/a", "docs/b.md", "paddock.yaml"] {
        workspace.sh(&format!("cat {path}")).fails_with("No such file");
    }
}

#[test]
fn paddocks_own_files_do_not_exist_under_any_name() {
    let workspace = confined("read: ['**']", "").file("a", "seen").file(".git/config", "hush");
    workspace.tools();
    std::fs::hard_link(workspace.path("paddock.yaml"), workspace.path("copy")).unwrap();
    symlink("paddock.lock", workspace.path("link")).unwrap();
    symlink("a", workspace.path("fine")).unwrap();
    workspace.sh("ls -A | tr '\\n' ' '; cat fine").prints("a fine link plugins seen");
    workspace.sh("cat link").fails_with("No such file");
    let cache = env!("CARGO_TARGET_TMPDIR");
    workspace.sh(&format!("ls {cache}")).fails_with("No such file");
}

#[test]
fn a_file_that_a_read_rule_denies_or_asks_about_does_not_exist() {
    let rules = "rules: [{ action: read, when: path == 'b', then: deny }, { action: read, when: path == 'c', then: ask }]";
    confined("read: [a, b, c]", rules)
        .file("a", "")
        .file("b", "")
        .file("c", "")
        .sh("ls")
        .prints("a");
}

#[test]
fn a_mount_is_a_folder_of_the_workspace_under_the_same_grants() {
    let workspace = confined(
        "write: [shared/out], read: [shared/a]",
        &format!("mounts: {{ shared: ../shared }}\n{ALLOW_WRITES}"),
    )
    .file("../shared/a", "seen")
    .file("../shared/b", "hush");
    workspace.sh("ls shared; cp shared/a shared/out").prints("a");
    assert_eq!(workspace.read("../shared/out"), "seen");
    workspace.sh("cat ../shared/a").fails_with("No such file");
}

#[test]
fn of_the_home_folder_only_exec_paths_exist_and_those_are_read_only() {
    let workspace = confined("exec_paths: [~/tool]", "")
        .file("../tool/data", "seen")
        .file("../tool/credentials.toml", "hush")
        .file("../letter", "hush");
    workspace.sh("cat ~/tool/data; ls -A ~/tool; ls -A ~").prints("seendata\ntool\nworkspace");
    workspace.sh("echo x > ~/tool/data").fails_with("Read-only");
    workspace.sh("echo x > ~/letter && cat ~/letter").prints("x");
    assert_eq!([workspace.read("../tool/data"), workspace.read("../letter")], ["seen", "hush"]);
}

#[test]
fn the_systems_folders_can_be_read_and_not_written() {
    let workspace = confined("", "");
    workspace
        .sh("test -r /usr/bin/env && test ! -e /etc/shadow && test ! -e /var && test ! -e /sys")
        .prints("");
    for path in ["/usr/paddock-test", "/etc/paddock-test", "/paddock-test", "/proc/self/comm"] {
        workspace.sh(&format!("echo x > {path}")).fails_with("Read-only");
    }
}

#[test]
fn it_inherits_no_variable_descriptor_or_right() {
    let workspace = confined("env: { GIVEN: yes }", "").env("HOST_SECRET", "hush");
    let env = workspace.sh("env; cat /proc/1/environ").stdout;
    assert!(
        env.contains("GIVEN=yes") && !env.contains("hush") && !env.contains("PADDOCK"),
        "{env}"
    );
    workspace.sh("grep -E 'CapEff|CapPrm|NoNewPrivs|Seccomp:' /proc/self/status | cut -f2 | tr '\\n' ' '; id -u")
        .prints("0000000000000000 0000000000000000 1 2 1000");
    workspace.sh("echo /proc/[0-9]*").prints("/proc/1 /proc/2");

    let paddock = workspace.command([""; 0]);
    let args = json!({ "argv": ["sh", "-c", "ls /proc/$$/fd"] }).to_string();
    let mut parent = std::process::Command::new("sh");
    parent
        .args(["-c", "exec \"$0\" call run_program \"$1\" 7<paddock.yaml"])
        .arg(paddock.get_program())
        .arg(args);
    parent
        .current_dir(workspace.path(""))
        .envs(paddock.get_envs().filter_map(|(name, value)| Some((name, value?))));
    assert_has(
        String::from_utf8(parent.output().unwrap().stdout).unwrap(),
        r#""stdout":"0\n1\n2\n""#,
    );
}

#[test]
fn it_gets_the_guests_input_folder_and_variables() {
    let workspace = confined("read: [src]", "").file("src/a", "");
    let args = json!({ "argv": ["sh", "-c", "ls; cat /dev/stdin; echo $A; kill -TERM $$"], "folder": "/src", "stdin": "in", "env": { "A": "1" } });
    let told = workspace.told("run_program", args);
    assert!(told.contains(r#""stdout":"a\nin1\n""#) && told.contains(r#""status":143"#), "{told}");
    assert_has(
        workspace.told("run_program", json!({ "argv": ["sh"], "folder": "../.." })),
        "cannot start in",
    );
}

#[test]
fn its_own_sockets_work_and_none_of_the_hosts() {
    let workspace = confined("read: ['**'], exec_paths: [~/tool]", "").file("../tool/a", "");
    let _listeners =
        ["../tool/socket", "socket"].map(|it| UnixListener::bind(workspace.path(it)).unwrap());
    let connect = |path: &str| {
        format!(
            "import os, socket; socket.socket(socket.AF_UNIX).connect(os.path.expanduser('{path}'))"
        )
    };
    workspace.python(&connect("~/tool/socket")).fails_with("Error");
    workspace.python(&connect("socket")).fails_with("FileNotFoundError");
    let own = "import socket; s = socket.socket(socket.AF_UNIX); s.bind('/tmp/s'); s.listen()\n";
    workspace.python(&(own.to_owned() + &connect("/tmp/s"))).prints("");
}

#[test]
fn system_calls_that_reach_further_are_refused() {
    let workspace = confined("", "");
    let call = |code: &str| {
        format!(
            "import ctypes, os; c = ctypes.CDLL(None, use_errno=True); print(c.{code} >= 0, ctypes.get_errno())"
        )
    };
    workspace.python(&call("socket(2, 1, 0)")).prints("True 0");
    // A new user namespace, tracing, a vsock and a mount.
    for code in [
        "unshare(0x10000000)",
        "ptrace(0, 0, 0, 0)",
        "socket(40, 1, 0)",
        "mount(b'none', b'/tmp', b'tmpfs', 0, 0)",
    ] {
        workspace.python(&call(code)).prints("False 1");
    }
    workspace.python(&call("memfd_create(b'm', 0)")).prints("False 38");
}

#[test]
fn where_confinement_is_not_available_nothing_runs_and_doctor_says_why() {
    let workspace = confined(
        "write: [out]",
        &format!("model: {{ provider: script, script: s.json }}\n{ALLOW_WRITES}"),
    )
    .file("s.json", "[]");
    workspace.run(["doctor"]).succeeds().stdout_has("run confined");

    // Inside a user namespace of the test's own, no further one may be made.
    let without = |args: &[&str]| -> crate::support::Outcome {
        let paddock = workspace.command(args);
        let mut command = std::process::Command::new("unshare");
        let script = "echo 0 > /proc/sys/user/max_user_namespaces && exec \"$@\"";
        command
            .args(["--user", "--map-root-user", "sh", "-c", script, "sh"])
            .arg(paddock.get_program())
            .args(args);
        command
            .current_dir(workspace.path(""))
            .envs(paddock.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.output().unwrap().into()
    };
    without(&["doctor"])
        .exits(1)
        .stdout_has("cannot create namespaces")
        .stdout_has("user.max_user_namespaces");
    let args = json!({ "argv": ["sh", "-c", "touch out"] }).to_string();
    without(&["call", "run_program", &args, "--json"])
        .exits(1)
        .stdout_has("cannot be confined here");
    assert!(!workspace.has("out"));
}

#[test]
fn a_program_outside_the_readable_folders_names_the_cure() {
    let workspace =
        Workspace::new().guest("caller").file("../tool/bin/hello", "#!/bin/sh\necho hello");
    let program = workspace.path("../tool/bin/hello").canonicalize().unwrap();
    std::fs::set_permissions(&program, std::os::unix::fs::PermissionsExt::from_mode(0o755))
        .unwrap();
    let program = program.to_str().unwrap();
    workspace.set_config(&format!("plugins: {{ caller: {{ exec: [{program}] }} }}"));
    assert_has(workspace.told("run_program", json!({ "argv": [program] })), "`exec_paths`");
    workspace.set_config(&format!(
        "plugins: {{ caller: {{ exec: [{program}], exec_paths: [~/tool] }} }}"
    ));
    workspace.program(&[program]).prints("hello");
}

#[test]
fn exec_paths_above_the_workspace_show_no_more_of_it() {
    let workspace = Workspace::new().file("../above/lib/a", "seen").file("../above/app/b", "hush");
    workspace.write("../above/app/plugins/caller.wasm", crate::support::guest("caller"));
    workspace.write(
        "../above/app/paddock.yaml",
        "plugins: { caller: { exec: [sh], exec_paths: [~/above, ~/alias] } }",
    );
    symlink("above", workspace.path("../alias")).unwrap();
    let args =
        json!({ "argv": ["sh", "-c", "cat ../lib/a ~/alias/lib/a b ~/alias/app/b"] }).to_string();
    let ran =
        workspace.run(["--config", "../above/app/paddock.yaml", "call", "run_program", &args]);
    ran.succeeds().stdout_has("seenseen").never_says("hush");
}
