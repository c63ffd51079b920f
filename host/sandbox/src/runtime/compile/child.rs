//! The compiler's child process, and the parent's side of it.
//!
//! They share a scratch folder, so that nothing the child's program prints can be taken for code.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;
use std::{env, thread};

use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use crate::os;
use crate::runtime::confinement::{self, Role};
use crate::runtime::rejection::Rejection;
use crate::runtime::{LoadError, MIB, Options, Source};

/// The child's whole environment: a [`Job`] as JSON.
const JOB_VARIABLE: &str = "PADDOCK_COMPILE_JOB";
const INPUT: &str = "plugin.wasm";
const ARTIFACT: &str = "artifact";
const REJECTION: &str = "rejection";
/// The most bytes that a child may write to a file.
const MAX_ARTIFACT: u64 = 2 << 30;
/// The most bytes of a rejection that are read.
const MAX_REJECTION: u64 = 1 << 20;
/// How long past its time a child whose parent was killed goes on.
const ORPHAN_GRACE: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Job {
    folder: PathBuf,
    timeout: Duration,
    memory_mb: u32,
    /// Whether it must confine itself, or else fail.
    is_confined: bool,
}

pub(super) async fn run(
    program: &Path,
    args: &[OsString],
    source: &Source,
    options: &Options,
    folder: &Path,
) -> Result<Vec<u8>, LoadError> {
    let (timeout, memory_mb) = (options.compile_timeout_for(source), options.compile_memory_mb);
    let is_confined = confinement::check().is_ok();
    let job = Job { folder: folder.to_owned(), timeout, memory_mb, is_confined };
    tokio::fs::write(folder.join(INPUT), source.bytes()).await.map_err(LoadError::host)?;
    let cannot_run =
        |error| LoadError::host(format!("cannot run the compiler {}: {error}", program.display()));
    let mut child = Command::new(program)
        .args(args)
        .env_clear()
        .env(JOB_VARIABLE, serde_json::to_string(&job).map_err(LoadError::host)?)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .map_err(cannot_run)?;
    let Ok(status) = tokio::time::timeout(timeout, child.wait()).await else {
        child.kill().await.map_err(cannot_run)?;
        return Err(LoadError::CompileTimeout(timeout));
    };
    let status = status.map_err(cannot_run)?;
    if !status.success() {
        return Err(LoadError::CompilerDied { status: status.to_string(), memory_mb });
    }
    let mut json = Vec::new();
    if let Ok(file) = tokio::fs::File::open(folder.join(REJECTION)).await
        && file.take(MAX_REJECTION).read_to_end(&mut json).await.map_err(LoadError::host)? > 0
    {
        let unreadable = |error| LoadError::invalid("the compiler's answer is malformed", error);
        return Err(serde_json::from_slice::<Rejection>(&json).map_or_else(unreadable, Into::into));
    }
    tokio::fs::read(folder.join(ARTIFACT)).await.map_err(|error| {
        LoadError::host(format!("the compiler {} left no code: {error}", program.display()))
    })
}

/// Whether a sandbox started this process as its compiler.
pub fn is_compile_child() -> bool {
    env::var_os(JOB_VARIABLE).is_some()
}

/// The `main` of a [`Compiler::Child`](super::Compiler::Child). It limits the calling process for
/// good, so call nothing else afterwards. It fails at once unless a sandbox started the process.
pub fn compile_child_main() -> ExitCode {
    let job = env::var(JOB_VARIABLE).ok().and_then(|json| serde_json::from_str::<Job>(&json).ok());
    match job.map(|job| job.answer()) {
        Some(Ok(())) => ExitCode::SUCCESS,
        Some(Err(_)) | None => ExitCode::FAILURE,
    }
}

impl Job {
    fn answer(&self) -> io::Result<()> {
        if self.is_confined {
            confinement::close_inherited()?;
        }
        // Once confined, it can open nothing.
        let input = File::open(self.folder.join(INPUT))?;
        let [artifact, rejection] =
            [ARTIFACT, REJECTION].map(|name| File::create(self.folder.join(name)));
        let (mut artifact, mut rejection) = (artifact?, rejection?);
        let outcome =
            self.compile(input).and_then(|code| artifact.write_all(&code).map_err(LoadError::host));
        outcome.or_else(|error| rejection.write_all(&serde_json::to_vec(&Rejection::from(error))?))
    }

    fn compile(&self, mut input: File) -> Result<Vec<u8>, LoadError> {
        let mut wasm = Vec::new();
        input.read_to_end(&mut wasm).map_err(LoadError::host)?;
        self.confine().map_err(LoadError::host)?;
        super::compile(&wasm)
    }

    fn confine(&self) -> io::Result<()> {
        os::limit_process(MAX_ARTIFACT, u64::from(self.memory_mb) * MIB as u64)?;
        if self.is_confined {
            confinement::drop_rights()?;
            confinement::filter_calls(Role::Compiler)?;
        }
        let lifetime = self.timeout.saturating_add(ORPHAN_GRACE);
        let watch = move || {
            thread::sleep(lifetime);
            std::process::abort()
        };
        thread::Builder::new().spawn(watch).map(drop)
    }
}
