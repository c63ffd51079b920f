//! The child process that compiles.

use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs};

use paddock_sandbox::runtime::{Compiler, LoadError, Source, compile_child_main};

use super::{assert_says, load_with, wat};
use crate::support::child_compiler;

fn shell(script: &str) -> Compiler {
    Compiler::Child { program: "/bin/sh".into(), args: vec!["-c".into(), script.into()] }
}

#[test]
fn only_a_sandbox_can_start_the_compiler() {
    let by_sandbox = env::var_os("PADDOCK_COMPILE_JOB").is_some();
    assert_eq!(compile_child_main() == ExitCode::SUCCESS, by_sandbox);
}

#[tokio::test]
async fn the_childs_objections_reach_the_parent_with_their_type() {
    let source = wat::source(r#"(component (import "shell" (func)))"#);
    let error = load_with(&source, |it| it.compiler = child_compiler()).await.unwrap_err();
    assert!(matches!(error, LoadError::UnknownImports(names) if names == ["shell"]));
}

#[tokio::test]
async fn a_slow_compile_is_stopped_and_a_large_file_gets_longer() {
    for (bytes, limit) in [(32 << 20, "50ms"), ((32 << 20) + 1, "100ms")] {
        let mut file = vec![0; bytes];
        file[..4].copy_from_slice(b"\0asm");
        let source = Source::new(file).unwrap();
        let error = load_with(&source, |options| {
            options.compiler = shell("exec /bin/sleep 600");
            options.compile_timeout = Duration::from_millis(50);
        });
        assert_says(error.await.unwrap_err(), &format!("did not compile within {limit}"));
    }
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_compile_that_needs_too_much_memory_dies_alone() {
    let source = wat::function(&format!(r#"(data "{}")"#, "x".repeat(8 << 20)), "i32.const 7");
    let compile = |memory_mb| {
        load_with(&source, move |options| {
            options.compiler = child_compiler();
            options.compile_memory_mb = memory_mb;
        })
    };
    compile(4096).await.unwrap();
    assert_says(compile(24).await.unwrap_err(), "limit of 24 MiB of memory");
}

#[tokio::test]
async fn the_child_inherits_no_environment() {
    let dump = tempfile::NamedTempFile::new().unwrap();
    let compiler = shell(&format!("/usr/bin/env > '{}'", dump.path().display()));
    let source = wat::function("", "i32.const 7");
    assert_says(load_with(&source, |it| it.compiler = compiler).await.unwrap_err(), "left no code");

    let seen = fs::read_to_string(dump).unwrap();
    assert!(env::var_os("CARGO_MANIFEST_DIR").is_some() && !seen.contains("CARGO_MANIFEST_DIR"));
    assert_says(seen, "PADDOCK_COMPILE_JOB=");
}
