//! The compiler's process and the plugins' workers, each a further copy of the running program.

use std::env;
use std::path::PathBuf;
use std::process::{self, ExitCode};

use anyhow::{Context, Result, ensure};
use paddock_sandbox::runtime::{
    Compiler, Options, compile_child_main, is_compile_child, is_worker, worker_main,
};

/// The compiler's argument. A program without the hook below is likely to refuse it and exit.
const ARGUMENT: &str = "--paddock-compile";
/// The running program, also once an upgrade has replaced its file.
const SELF: &str = "/proc/self/exe";

/// Options with which this program compiles plugins and is their worker.
pub(crate) fn options(cache: PathBuf) -> Result<Options> {
    ensure!(
        !is_compile_child() && !is_worker(),
        "this process is a compiler or a plugin's worker, and cannot start another"
    );
    let program = match cfg!(target_os = "linux") {
        true => SELF.into(),
        false => env::current_exe().context("cannot find this program, to compile plugins")?,
    };
    let compiler = Compiler::Child { program: program.clone(), args: vec![ARGUMENT.into()] };
    let mut options = Options::new(cache, compiler);
    options.worker = Some(program);
    Ok(options)
}

/// Takes a child over before `main`, so that none of an embedder's own code runs in it.
// SAFETY: other processes only read two variables. A child uses files and threads, which need no
// setup by `main`, and exits without returning.
#[allow(unsafe_code, reason = "code that runs before `main` is unsafe by definition")]
#[ctor::ctor(unsafe)]
fn take_over_if_child() {
    let exit = match (is_compile_child(), is_worker()) {
        (true, _) => compile_child_main(),
        (_, true) => worker_main(),
        _ => return,
    };
    process::exit(i32::from(exit != ExitCode::SUCCESS));
}
