//! The folder that Paddock works in, and the files that it keeps there.

mod discovery;
mod environment;
mod examples;
pub(crate) mod guidance_links;
pub(crate) mod instructions;
mod layout;
pub mod skills;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use paddock_policy::GuestPath;
use paddock_sandbox::files::{Journal, Tree, TreeError};
use paddock_sandbox::os::{check_supported, create_private_folder};
use paddock_sandbox::runtime::{Isolation, Sandbox};
use paddock_store::Database;
use sha2::{Digest, Sha256};

pub use self::discovery::ConfigPath;
use self::discovery::Source;
pub use self::environment::Environment;
use self::skills::{Library, SkillFolder};
use crate::children;
use crate::config::{Config, Document, Problem};
use crate::disk::{self, Stamp};
use crate::error::usage;
use crate::reporter::Reporter;
use crate::text::without_bom;

/// The config's name when `--config` gives none.
pub const CONFIG_FILE: &str = "paddock.yaml";
/// The name of the file in which plugins are pinned.
pub(crate) const LOCK_FILE: &str = "paddock.lock";
/// Where a workspace keeps its workflows.
pub(crate) const WORKFLOWS_DIR: &str = "workflows";
pub(crate) const WORKFLOW_EXTENSIONS: [&str; 2] = ["yaml", "yml"];
/// A folder in `plugins/` with one of these files holds the sources of a plugin. Building them runs
/// native programs, so no plugin may change them.
pub const PLUGIN_ENTRY_POINTS: [&str; 4] = ["src/lib.rs", "app.py", "plugin.ts", "main.go"];

/// The parsers of PDF, Word and Excel files. It is no plugin: it has no name and offers no tool.
static EXTRACTOR: &[u8] = include_bytes!("../../assets/documents.wasm");

/// Ignoring a config of this name would run with the defaults, and without its `hide` and rules.
const MISNAMED_CONFIG_FILE: &str = "paddock.yml";
const STATE_DIR: &str = ".paddock";
const JOURNAL_DIR: &str = "journal";
const MAX_PROMPT_BYTES: u64 = 4 << 20;

/// A folder and its config, as they were when opened.
#[derive(Clone, Debug)]
pub struct Workspace {
    /// The config's folder, with links resolved.
    pub root: PathBuf,
    /// The folder that the user is in, from the root. The root itself for a user outside it.
    pub current_folder: GuestPath,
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
    pub(crate) environment: Environment,
    source: Source,
    config_digest: String,
    config_stamp: Option<Stamp>,
}

impl Workspace {
    /// Reads the config and the skills, and finishes any commit that was interrupted. On Windows
    /// it always fails.
    pub fn open(config: &ConfigPath, environment: Environment) -> Result<Self> {
        Self::open_at(Source::of(config), environment)
    }

    fn open_at(source: Source, environment: Environment) -> Result<Self> {
        check_supported().map_err(|cause| usage(cause.to_string()))?;
        let path = &source.path;
        let name = path.display().to_string();
        let config_stamp = Stamp::of(path);
        let text = source.read()?;
        let config_digest = hex::encode(Sha256::digest(&text));
        let document = Document { name, text };
        let config = document.parse()?;

        let path = path::absolute(path).context("cannot find the current folder")?;
        let (folder, file) =
            path.parent().zip(path.file_name()).context("the config is no file")?;
        let root = folder.canonicalize().map_err(|cause| {
            usage(format!("cannot open the workspace {}: {cause}", folder.display()))
        })?;
        let config_path = root.join(file);
        let snapshot = None;
        let mut workspace = Self {
            current_folder: source.folder_in(&root),
            root,
            config,
            config_path,
            document,
            snapshot,
            skills: Arc::default(),
            environment,
            source,
            config_digest,
            config_stamp,
        };
        // Whatever command follows a killed commit must find all of it or none.
        if workspace.state_path().join(JOURNAL_DIR).is_dir() {
            workspace.journal()?;
        }
        workspace.skills = SkillFolder::InUse.read(&workspace).into();
        Ok(workspace)
    }

    /// The workspace as its files are now. A config that has gone is an error, since the defaults
    /// may be looser.
    pub(crate) fn reopen(&self) -> Result<Self> {
        let (path, is_optional) = (self.config_path.clone(), self.config_stamp.is_none());
        Self::open_at(Source { path, is_optional, ..self.source.clone() }, self.environment.clone())
    }

    /// Who is told of warnings and progress.
    pub fn reporter(&self) -> &Arc<dyn Reporter> {
        &self.environment.reporter
    }

    /// The folder for what can be made again.
    pub(crate) fn cache_dir(&self) -> Result<PathBuf> {
        self.environment.cache_dir()
    }

    /// A sandbox that compiles in a child process, keeps the code in the cache folder, and isolates
    /// plugins as well as this machine can.
    pub fn sandbox(&self) -> Result<Sandbox> {
        let mut options = children::options(self.environment.cache_dir()?)?;
        options.extractor = Some(EXTRACTOR);
        Ok(Sandbox::new(options)?.with_isolation(Isolation::strongest()))
    }

    /// Opens the store that the config names, or else the workspace's own.
    pub async fn open_store(&self) -> Result<Database> {
        Ok(match &self.config.store {
            Some(url) => Database::connect(url, &self.root).await?,
            None => Database::open(&self.state_dir()?)?,
        })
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
    pub fn config_changed(&self) -> bool {
        Stamp::of(&self.config_path) != self.config_stamp
    }

    /// Where plugins are dropped in.
    pub fn plugins_dir(&self) -> PathBuf {
        self.root.join("plugins")
    }

    /// The file of the dropped-in plugin `name`.
    pub fn plugin_path(&self, name: &str) -> PathBuf {
        self.plugins_dir().join(format!("{name}.wasm"))
    }

    /// Where plugins are pinned.
    pub(crate) fn lock_path(&self) -> PathBuf {
        self.root.join(LOCK_FILE)
    }

    /// `.paddock/`, whether or not it exists.
    pub fn state_path(&self) -> PathBuf {
        self.root.join(STATE_DIR)
    }

    /// `.paddock/`, made on first use: for its owner alone, and out of version control.
    pub fn state_dir(&self) -> Result<PathBuf> {
        let folder = self.state_path();
        let create = || -> io::Result<()> {
            create_private_folder(&folder)?;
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

    /// Where the OAuth tokens of the MCP server `name` are kept.
    pub(crate) fn tokens_path(&self, name: &str) -> PathBuf {
        self.state_path().join("tokens").join(format!("{name}.json"))
    }

    /// Keeps other processes from changing the plugins, the lock or the config while it lives.
    pub fn exclusive(&self) -> Result<File> {
        let path = self.state_dir()?.join("plugins.guard");
        File::create(&path)
            .and_then(|guard| guard.lock().map(|()| guard))
            .with_context(|| format!("cannot lock {}", path.display()))
    }

    /// The host paths that no plugin sees, whatever its grants.
    pub(crate) fn sealed(&self) -> Result<Vec<PathBuf>> {
        Ok(layout::of(self, self.environment.cache_dir()?).sealed)
    }

    /// The files as guests see them, with Paddock's own controls out of reach.
    pub fn tree(&self) -> Result<Tree> {
        Tree::open(layout::of(self, self.environment.cache_dir()?)).map_err(|error| {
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
