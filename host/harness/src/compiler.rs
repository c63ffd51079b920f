//! Compiles plugins in a child process, which is a second copy of the running program.

use std::env;
use std::process::{self, ExitCode};

use anyhow::{Context, Result, ensure};
use paddock_sandbox::runtime::{Compiler, compile_child_main, is_compile_child};

/// The child's argument. A program without the hook below is likely to refuse it and exit.
const ARGUMENT: &str = "--paddock-compile";

/// The compiler that has limits on time and memory.
pub(crate) fn child() -> Result<Compiler> {
    ensure!(!is_compile_child(), "this process is a compiler, and cannot start another");
    let program = env::current_exe().context("cannot find this program, to compile plugins")?;
    Ok(Compiler::Child { program, args: vec![ARGUMENT.into()] })
}

/// Takes the child over before `main`, so that none of an embedder's own code runs in it.
// SAFETY: other processes only read one variable. The child uses files and threads, which need no
// setup by `main`, and exits without returning.
#[allow(unsafe_code, reason = "code that runs before `main` is unsafe by definition")]
#[ctor::ctor(unsafe)]
fn compile_if_child() {
    if is_compile_child() {
        process::exit(i32::from(compile_child_main() != ExitCode::SUCCESS));
    }
}
