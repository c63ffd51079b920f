//! The compiler's child process, and the parent's side of it.
//!
//! They share a scratch folder, so that nothing the child's program prints can be taken for code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};
use std::time::Duration;
use std::{env, fs, io, thread};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use crate::runtime::{LoadError, MIB, Options, Source};

/// The child's whole environment: a [`Job`] as JSON.
const JOB_VARIABLE: &str = "PADDOCK_COMPILE_JOB";
const INPUT: &str = "plugin.wasm";
const ARTIFACT: &str = "artifact";
const REJECTION: &str = "rejection";
/// A file gets the compile timeout once for each time that it holds this much, rounded up.
const BYTES_PER_TIMEOUT: usize = 32 * MIB;
/// How long past its time a child whose parent was killed goes on.
const ORPHAN_GRACE: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
struct Job {
    folder: PathBuf,
    timeout: Duration,
    memory_mb: u32,
}

/// The errors that a child can find, in a form that can cross to its parent.
#[derive(Serialize, Deserialize)]
enum Rejection {
    Invalid(String),
    UnknownImports(Vec<String>),
    Manifest(String),
    Host(String),
}

pub(super) async fn run(
    program: &Path,
    args: &[OsString],
    source: &Source,
    options: &Options,
    folder: &Path,
) -> Result<Vec<u8>, LoadError> {
    let portions = source.bytes().len().div_ceil(BYTES_PER_TIMEOUT) as u32;
    let timeout = options.compile_timeout.saturating_mul(portions);
    let memory_mb = options.compile_memory_mb;
    let job = Job { folder: folder.to_owned(), timeout, memory_mb };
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
    if let Ok(json) = tokio::fs::read(folder.join(REJECTION)).await {
        return Err(serde_json::from_slice::<Rejection>(&json).map_err(LoadError::host)?.into());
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
        let outcome = self.compile().and_then(|artifact| {
            fs::write(self.folder.join(ARTIFACT), artifact).map_err(LoadError::host)
        });
        outcome.or_else(|error| {
            fs::write(self.folder.join(REJECTION), serde_json::to_vec(&Rejection::from(error))?)
        })
    }

    fn compile(&self) -> Result<Vec<u8>, LoadError> {
        self.confine().map_err(LoadError::host)?;
        super::compile(&fs::read(self.folder.join(INPUT)).map_err(LoadError::host)?)
    }

    fn confine(&self) -> io::Result<()> {
        let lifetime = self.timeout.saturating_add(ORPHAN_GRACE);
        thread::Builder::new().spawn(move || {
            thread::sleep(lifetime);
            std::process::abort()
        })?;
        lower(Resource::Core, 0)?;
        // Only Linux counts mapped memory against this limit.
        if cfg!(target_os = "linux") {
            lower(Resource::Data, u64::from(self.memory_mb) * MIB as u64)?;
        }
        Ok(())
    }
}

fn lower(resource: Resource, limit: u64) -> io::Result<()> {
    let limit = Some(getrlimit(resource).current.map_or(limit, |current| current.min(limit)));
    Ok(setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

impl From<LoadError> for Rejection {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::UnknownImports(names) => Self::UnknownImports(names),
            LoadError::Manifest(problem) => Self::Manifest(problem),
            LoadError::Host(problem) => Self::Host(problem),
            other => Self::Invalid(other.to_string()),
        }
    }
}

impl From<Rejection> for LoadError {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::Invalid(problem) => Self::Invalid(problem),
            Rejection::UnknownImports(names) => Self::UnknownImports(names),
            Rejection::Manifest(problem) => Self::Manifest(problem),
            Rejection::Host(problem) => Self::Host(problem),
        }
    }
}
