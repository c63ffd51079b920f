//! Runs the program that turns a language's sources into a plugin.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use tokio::process::Command;

use super::Language;

const TARGET: &str = "wasm32-wasip2";

/// A program that the author installs.
struct Program {
    name: &'static str,
    /// Where a plugin's folder may hold its own copy, which then comes before `PATH`.
    local: Option<&'static str>,
    env: &'static [(&'static str, &'static str)],
    install: &'static str,
}

const CARGO: Program = Program {
    name: "cargo",
    local: None,
    env: &[],
    install: "install Rust from https://rustup.rs, then run `rustup target add wasm32-wasip2`",
};

const RUSTC: Program = Program { name: "rustc", ..CARGO };

const COMPONENTIZE_PY: Program = Program {
    name: "componentize-py",
    local: Some(".venv/bin"),
    env: &[],
    install: "run `pip install componentize-py==0.25.1`",
};

/// It brings componentize-js with it.
const JCO: Program = Program {
    name: "jco",
    local: Some("node_modules/.bin"),
    env: &[],
    install: "run `npm install --global @bytecodealliance/jco@1.42.0`",
};

const GO: Program = Program {
    name: "go",
    local: None,
    env: &[("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")],
    install: "install Go 1.21 or newer from https://go.dev/dl",
};

/// The component or program that the sources in `folder` build to.
pub(super) async fn compile(language: Language, folder: &Path) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().context("cannot create a temporary folder")?;
    let (program, args) = match language {
        Language::Rust => return cargo_build(folder).await,
        Language::Python => (COMPONENTIZE_PY, "--quiet --wit-path wit componentize app -o"),
        Language::Js => (
            JCO,
            "componentize plugin.ts --wit wit --bundle-config rolldown.config.mjs \
             --with-nodejs-vfs-via wasi-filesystem --disable fetch-event -o",
        ),
        // Without paths and the commit, the same sources give the same digest.
        Language::Go => (GO, "build -trimpath -buildvcs=false -o"),
    };
    let output = scratch.path().join("plugin.wasm");
    program.run(folder, args.split(' ').map(OsStr::new).chain([output.as_os_str()])).await?;
    fs::read(output).with_context(|| format!("{} wrote no .wasm file", program.name))
}

async fn cargo_build(folder: &Path) -> Result<Vec<u8>> {
    #[derive(Deserialize)]
    struct Artifact {
        filenames: Vec<PathBuf>,
    }

    let library = RUSTC.run(folder, ["--print", "target-libdir", "--target", TARGET]).await?;
    ensure!(
        Path::new(library.trim_end()).is_dir(),
        "Rust's {TARGET} target is not installed; run `rustup target add {TARGET}`"
    );
    let format = "--message-format=json-render-diagnostics";
    let messages = CARGO.run(folder, ["build", "--lib", "--release", "--target", TARGET, format]);
    // Cargo knows where its settings put the file. The plugin's own crate finishes last.
    let component = messages
        .await?
        .lines()
        .filter_map(|line| serde_json::from_str::<Artifact>(line).ok())
        .flat_map(|artifact| artifact.filenames)
        .rfind(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .context("cargo wrote no .wasm file; set `crate-type = [\"cdylib\"]` under `[lib]`")?;
    fs::read(&component).with_context(|| format!("cannot read {}", component.display()))
}

impl Program {
    /// Gives what it prints on stdout. Its stderr, with its progress and errors, is ours.
    async fn run(
        &self,
        folder: &Path,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<String> {
        let Self { name, local, env, install } = self;
        let local = local.map(|bin| folder.join(bin).join(name)).filter(|path| path.is_file());
        let mut command = Command::new(local.unwrap_or_else(|| name.into()));
        command.args(args).envs(env.iter().copied()).current_dir(folder);
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        let child = match command.kill_on_drop(true).spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                bail!("{name} is not installed; {install}")
            }
            child => child.with_context(|| format!("cannot start {name}"))?,
        };
        let output = child.wait_with_output().await?;
        ensure!(
            output.status.success(),
            "{name} failed ({}); see its messages above",
            output.status
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
