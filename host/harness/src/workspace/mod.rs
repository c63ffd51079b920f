//! The folder that Paddock works in, and the files that it keeps there.

pub(crate) mod disk;
mod examples;
pub(crate) mod instructions;
mod layout;

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, path};

use anyhow::{Context, Result};
use etcetera::BaseStrategy;
use paddock_sandbox::files::{Journal, Tree, TreeError};
use paddock_sandbox::runtime::{Compiler, Options, Sandbox};
use sha2::{Digest, Sha256};

use self::disk::Stamp;
use crate::config::{Config, Document, Problem};
use crate::exit::usage;
use crate::skills::{Library, Shelf};
use crate::text::without_bom;

/// The config's name when `--config` gives none.
pub(crate) const CONFIG_FILE: &str = "paddock.yaml";
/// The hidden command that runs the compiler in a child process.
pub(crate) const COMPILE_COMMAND: &str = "__compile";

/// Ignoring a config of this name would run with the defaults, and without its `hide` and rules.
const MISNAMED_CONFIG_FILE: &str = "paddock.yml";
const STATE_DIR: &str = ".paddock";
const JOURNAL_DIR: &str = "journal";
/// What holds in a folder that has no config.
const DEFAULT_CONFIG: &str = include_str!("../../assets/default.yaml");
const MAX_PROMPT_BYTES: u64 = 4 << 20;

/// A folder and its config, as they were when opened.
#[derive(Clone, Debug)]
pub(crate) struct Workspace {
    /// The config's folder, with links resolved.
    pub root: PathBuf,
    /// The settings.
    pub config: Config,
    /// Where the config is, or would be.
    pub config_path: PathBuf,
    /// The config's text.
    pub document: Document,
    /// A folder that stands in for the working instructions: a release's, or an evaluation's.
    pub snapshot: Option<PathBuf>,
    /// The skills among the working files.
    pub skills: Arc<Library>,
    config_digest: String,
    config_stamp: Option<Stamp>,
}

impl Workspace {
    /// Opens the folder of `config`, or the current folder, where a config is optional.
    pub(crate) fn open(config: Option<&Path>) -> Result<Self> {
        let path = config.unwrap_or(Path::new(CONFIG_FILE));
        let name = path.display().to_string();
        let config_stamp = Stamp::of(path);
        let text = match disk::read_text(path, Document::MAX_BYTES) {
            Ok(text) => text,
            Err(_) if config.is_none() && disk::is_absent(path) => default_config()?,
            Err(cause) => return Err(usage(format!("cannot read the config {name}: {cause}"))),
        };
        let config_digest = hex::encode(Sha256::digest(&text));
        let document = Document { name, text };
        let config = document.parse()?;

        let path = path::absolute(path).context("cannot find the current folder")?;
        let (folder, file) =
            path.parent().zip(path.file_name()).context("the config is no file")?;
        let root = folder.canonicalize().context("cannot open the workspace")?;
        let config_path = root.join(file);
        let snapshot = None;
        let mut workspace = Self {
            root,
            config,
            config_path,
            document,
            snapshot,
            skills: Arc::default(),
            config_digest,
            config_stamp,
        };
        // Whatever command follows a killed commit must find all of it or none.
        if workspace.state_path().join(JOURNAL_DIR).is_dir() {
            workspace.journal()?;
        }
        workspace.skills = Shelf::InUse.read(&workspace).into();
        Ok(workspace)
    }

    /// The journal of commits, once it has finished or discarded any that was interrupted.
    pub(crate) fn journal(&self) -> Result<Journal> {
        Ok(Journal::open(self.state_dir()?.join(JOURNAL_DIR))?)
    }

    /// The SHA-256 of the config's text.
    pub(crate) fn config_digest(&self) -> &str {
        &self.config_digest
    }

    /// Whether the config has been saved, made or removed since it was read.
    pub(crate) fn config_changed(&self) -> bool {
        Stamp::of(&self.config_path) != self.config_stamp
    }

    /// Where plugins are dropped in.
    pub(crate) fn plugins_dir(&self) -> PathBuf {
        self.root.join("plugins")
    }

    /// The file of the dropped-in plugin `name`.
    pub(crate) fn plugin_path(&self, name: &str) -> PathBuf {
        self.plugins_dir().join(format!("{name}.wasm"))
    }

    /// Where plugins are pinned.
    pub(crate) fn lock_path(&self) -> PathBuf {
        self.root.join(crate::lock::FILE)
    }

    /// `.paddock/`, whether or not it exists.
    pub(crate) fn state_path(&self) -> PathBuf {
        self.root.join(STATE_DIR)
    }

    /// `.paddock/`, made on first use: for its owner alone, and out of version control.
    pub(crate) fn state_dir(&self) -> Result<PathBuf> {
        let folder = self.state_path();
        let create = || -> io::Result<()> {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            let ignore = folder.join(".gitignore");
            if disk::is_absent(&ignore) { fs::write(ignore, "*\n") } else { Ok(()) }
        };
        create().with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(folder)
    }

    /// The folder that `plugin` sees as `/.state`.
    pub(crate) fn state_folder(&self, plugin: &str) -> PathBuf {
        self.state_path().join("state").join(plugin)
    }

    /// Keeps other processes from changing the plugins, the lock or the config while it lives.
    pub(crate) fn exclusive(&self) -> Result<File> {
        let path = self.state_dir()?.join("plugins.guard");
        File::create(&path)
            .and_then(|guard| guard.lock().map(|()| guard))
            .with_context(|| format!("cannot lock {}", path.display()))
    }

    /// The host paths that no plugin sees, whatever its grants.
    pub(crate) fn sealed(&self) -> Result<Vec<PathBuf>> {
        Ok(layout::of(self, cache_dir()?).sealed)
    }

    /// The files as guests see them, with Paddock's own controls out of reach.
    pub(crate) fn tree(&self) -> Result<Tree> {
        Tree::open(layout::of(self, cache_dir()?)).map_err(|error| {
            let is_meant = |(name, folder): &(&String, &PathBuf)| match &error {
                TreeError::MountName(bad) => bad == *name,
                TreeError::Folder { path, .. } => *path == self.root.join(folder),
                _ => false,
            };
            let Some((name, _)) = self.config.mounts.iter().find(is_meant) else {
                return error.into();
            };
            let path = vec!["mounts".into(), name.as_str().into()];
            usage(self.document.locate(&[Problem { path, message: error.to_string() }]).concat())
        })
    }

    /// The text of `context.system_prompt`, if that is set.
    pub(crate) fn system_prompt(&self) -> Result<Option<String>> {
        let Some(path) = &self.config.context.system_prompt else { return Ok(None) };
        let text = disk::read_text(&self.instruction(path), MAX_PROMPT_BYTES).map_err(|cause| {
            let advice = match cause.kind() {
                ErrorKind::NotFound => "; create it, or take out `context.system_prompt`",
                _ => "",
            };
            usage(format!("cannot read the system prompt {}: {cause}{advice}", path.display()))
        })?;
        Ok(Some(without_bom(&text).replace("\r\n", "\n")))
    }
}

fn default_config() -> Result<String> {
    if disk::is_absent(Path::new(MISNAMED_CONFIG_FILE)) {
        return Ok(DEFAULT_CONFIG.to_owned());
    }
    Err(usage(format!(
        "this folder has {MISNAMED_CONFIG_FILE}, but the config is called {CONFIG_FILE}; \
         rename it, or pass --config {MISNAMED_CONFIG_FILE}"
    )))
}

/// A sandbox that compiles in a child process and keeps code in the user's cache folder.
pub(crate) fn sandbox() -> Result<Sandbox> {
    let program = env::current_exe().context("cannot find this program, to compile plugins")?;
    let compiler = Compiler::Child { program, args: vec![COMPILE_COMMAND.into()] };
    Ok(Sandbox::new(Options::new(cache_dir()?, compiler))?)
}

/// Paddock's folder in the user's cache.
pub(crate) fn cache_dir() -> Result<PathBuf> {
    let folders = etcetera::choose_base_strategy()
        .map_err(|_| usage("there is no home folder to keep compiled plugins in; set HOME"))?;
    Ok(folders.cache_dir().join("paddock"))
}
