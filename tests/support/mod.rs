//! A temporary workspace, and the real binary run inside it.
//!
//! ```ignore
//! let workspace = Workspace::new().guest("greeter").config("plugins: { calc: }");
//! let tools = workspace.run(["tools", "--json"]).succeeds().json();
//! workspace.run(["plugin", "accept", "typo"]).exits(2).stderr_has("no plugin");
//! ```

mod outcome;
mod stub;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rexpect::session::PtySession;
use tempfile::TempDir;

pub(crate) use self::outcome::Outcome;
pub(crate) use self::stub::Stub;

/// A path in the repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The names in a folder of the repository, in order.
pub(crate) fn names_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(repository(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The built file of a test guest, such as `probe`.
pub(crate) fn guest_path(name: &str) -> PathBuf {
    repository(&format!("tests/guests/built/{name}.wasm"))
}

/// The bytes of a test guest.
pub(crate) fn guest(name: &str) -> Vec<u8> {
    fs::read(guest_path(name)).unwrap_or_else(|error| panic!("no guest {name}: {error}"))
}

/// A folder that is removed when this is dropped.
pub(crate) struct Workspace {
    root: PathBuf,
    env: Vec<(OsString, OsString)>,
    max_file_bytes: Option<u64>,
    /// Holds the workspace, so that `../x` is outside it and is cleaned up too.
    outer: TempDir,
}

impl Workspace {
    /// An empty folder, with no config.
    pub(crate) fn new() -> Self {
        let outer = TempDir::new().unwrap();
        let root = outer.path().canonicalize().unwrap().join("workspace");
        fs::create_dir(&root).unwrap();
        Self { root, env: Vec::new(), max_file_bytes: None, outer }
    }

    /// With this `paddock.yaml`. Indentation that all its lines share is dropped.
    pub(crate) fn config(self, yaml: &str) -> Self {
        self.set_config(yaml);
        self
    }

    /// With this file.
    pub(crate) fn file(self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(path, content);
        self
    }

    /// With a copy of the repository's folder `from` at `path`, less any runs or builds in it.
    pub(crate) fn folder(self, path: &str, from: &str) -> Self {
        names_in(from).iter().fold(self, |workspace, name| {
            let (path, from) = (format!("{path}/{name}"), format!("{from}/{name}"));
            match name.as_str() {
                ".paddock" | "target" => workspace,
                _ if repository(&from).is_dir() => workspace.folder(&path, &from),
                _ => workspace.file(&path, fs::read(repository(&from)).unwrap()),
            }
        })
    }

    /// With a test guest dropped in under its own name.
    pub(crate) fn guest(self, name: &str) -> Self {
        self.guest_as(name, name)
    }

    /// With a test guest dropped in as `plugins/PLUGIN.wasm`.
    pub(crate) fn guest_as(self, name: &str, plugin: &str) -> Self {
        self.file(&format!("plugins/{plugin}.wasm"), guest(name))
    }

    /// With this variable set for every command.
    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    /// With the variables that a download may need, which tests otherwise do not pass on.
    pub(crate) fn online(self) -> Self {
        let names = ["HF_ENDPOINT", "HTTPS_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"];
        let set = std::env::vars().filter(|(name, _)| names.contains(&name.as_str()));
        set.fold(self, |workspace, (name, value)| workspace.env(&name, value))
    }

    /// With a limit on the size of any file that a command writes, which stands in for a full disk.
    pub(crate) fn max_file_bytes(self, bytes: u64) -> Self {
        Self { max_file_bytes: Some(bytes), ..self }
    }

    /// The host's path for `path`.
    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    /// Replaces `paddock.yaml`, as [`Self::config`] writes it.
    pub(crate) fn set_config(&self, yaml: &str) {
        self.write("paddock.yaml", dedent(yaml));
    }

    /// Writes a file, and the folders above it.
    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// The text of a file.
    #[track_caller]
    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Whether anything is at `path`.
    pub(crate) fn has(&self, path: &str) -> bool {
        self.path(path).symlink_metadata().is_ok()
    }

    /// The binary, ready to spawn here. Of the caller's environment it gets `PATH` alone, and all
    /// tests share one code cache, so that each guest is compiled once.
    pub(crate) fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let paddock = env!("CARGO_BIN_EXE_paddock");
        let mut command = match self.max_file_bytes {
            Some(bytes) => with_file_limit(paddock, bytes),
            None => Command::new(paddock),
        };
        command.args(args).current_dir(&self.root).stdin(Stdio::null()).env_clear();
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.outer.path());
        command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command.envs(self.env.iter().cloned());
        command
    }

    /// Runs the binary to its end, with nobody at a terminal.
    pub(crate) fn run(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Outcome {
        self.command(args).output().unwrap().into()
    }

    /// Starts the binary with a person at a terminal.
    pub(crate) fn terminal(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> PtySession {
        let mut command = self.command(args);
        command.stdin(Stdio::inherit());
        rexpect::session::spawn_command(command, Some(120_000)).unwrap()
    }

    /// The names of the tools on offer.
    #[track_caller]
    pub(crate) fn tools(&self) -> Vec<String> {
        self.run(["tools", "--json"]).succeeds().names()
    }
}

/// `program`, set up so that a write past `bytes` fails and does not kill it.
fn with_file_limit(program: &str, bytes: u64) -> Command {
    let script = format!("trap '' XFSZ; ulimit -f {}; exec \"$@\"", bytes / 512);
    let mut command = Command::new("sh");
    command.args(["-c", &script, "sh", program]);
    command
}

/// `text` without its first line break and the indentation that all its lines share.
pub(crate) fn dedent(text: &str) -> String {
    let text = text.strip_prefix('\n').unwrap_or(text);
    let filled = text.lines().filter(|line| !line.trim().is_empty());
    let indent = filled.map(|line| line.len() - line.trim_start_matches(' ').len()).min();
    let lines = text.trim_end_matches(' ').split_inclusive('\n');
    lines
        .map(|line| line.get(indent.unwrap_or(0)..).filter(|rest| !rest.is_empty()).unwrap_or("\n"))
        .collect()
}
