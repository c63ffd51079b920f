//! Finds the config that holds for a folder.

use std::path::{Path, PathBuf};
use std::{env, fs, io, iter};

use anyhow::Result;
use paddock_policy::GuestPath;

use super::{CONFIG_FILE, MISNAMED_CONFIG_FILE};
use crate::config::Document;
use crate::error::usage;
use crate::{disk, os};

/// What holds in a folder that has no config.
const DEFAULT_CONFIG: &str = include_str!("../../assets/default.yaml");
/// The most links that are followed in a row, as on Linux.
const MAX_LINKS: usize = 40;

/// Where a workspace's config is.
#[derive(Clone, Debug, Default)]
pub enum ConfigPath {
    /// The `paddock.yaml` in the current folder, or else in the nearest folder above that has one.
    /// Without any, the defaults apply in the current folder.
    #[default]
    Nearest,
    /// The same, for a user who is in this folder.
    NearestTo(PathBuf),
    /// This file, which must exist. Its folder is the workspace.
    File(PathBuf),
    /// The `paddock.yaml` in this folder. Without one, the defaults apply.
    InFolder(PathBuf),
}

/// A config's file, and how it was come by.
#[derive(Clone, Debug)]
pub(super) struct Source {
    pub path: PathBuf,
    /// Whether the defaults apply if it is missing.
    pub is_optional: bool,
    /// Whether a search found it, so that nobody has vouched for it.
    pub is_found: bool,
    /// The folder that the user is in, if that matters and still exists.
    pub current_folder: Option<PathBuf>,
}

impl Source {
    pub(super) fn of(config: &ConfigPath) -> Self {
        let here = env::current_dir().ok();
        let (path, is_optional, is_found, current_folder) = match config {
            ConfigPath::Nearest => (nearest(here.as_deref()), true, true, here),
            // Joining a path that was found above gives that path.
            ConfigPath::NearestTo(folder) => {
                (folder.join(nearest(Some(folder))), true, true, Some(folder.clone()))
            }
            ConfigPath::File(file) => (file.clone(), false, false, here),
            ConfigPath::InFolder(folder) => (folder.join(CONFIG_FILE), true, false, None),
        };
        Self { path, is_optional, is_found, current_folder }
    }

    /// The config's text.
    pub(super) fn read(&self) -> Result<String> {
        let path = &self.path;
        if self.is_optional && disk::is_absent(path) {
            return default_config(path);
        }
        let text = match self.is_found {
            true => read_own(path),
            false => disk::read_text(path, Document::MAX_BYTES),
        };
        text.map_err(|cause| usage(format!("cannot read the config {}: {cause}", path.display())))
    }

    /// The current folder from `root`. Anywhere outside it counts as `root` itself.
    pub(super) fn folder_in(&self, root: &Path) -> GuestPath {
        let inside = self.current_folder.as_ref().and_then(|it| it.strip_prefix(root).ok());
        inside.and_then(|path| GuestPath::parse(path.to_str()?).ok()).unwrap_or_default()
    }
}

/// The search passes the top of a repository and of a filesystem, since stopping there would drop
/// a policy without a word. It stops at a misnamed config, for [`default_config`] to point it out.
fn nearest(here: Option<&Path>) -> PathBuf {
    let has_config = |folder: &&Path| {
        [CONFIG_FILE, MISNAMED_CONFIG_FILE].iter().any(|name| !disk::is_absent(&folder.join(name)))
    };
    let found = here.into_iter().flat_map(Path::ancestors).find(has_config);
    // The one in the current folder goes by its short name in messages.
    found.filter(|folder| Some(*folder) != here).unwrap_or(Path::new("")).join(CONFIG_FILE)
}

/// Reads `path`, unless another user could have chosen its text: one who owns it, or a link on the
/// way to it.
fn read_own(path: &Path) -> io::Result<String> {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    for step in iter::successors(Some(path.to_owned()), next).take(MAX_LINKS) {
        os::check_config_owner(path, &step.symlink_metadata()?)?;
    }
    // The owner of a folder on the way may have swapped the file since.
    let file = disk::open_regular(path)?;
    os::check_config_owner(path, &file.metadata()?)?;
    disk::text_of(file, Document::MAX_BYTES)
}

fn default_config(absent: &Path) -> Result<String> {
    let misnamed = absent.with_file_name(MISNAMED_CONFIG_FILE);
    if disk::is_absent(&misnamed) {
        return Ok(DEFAULT_CONFIG.to_owned());
    }
    let misnamed = misnamed.display();
    Err(usage(format!(
        "there is a {misnamed}, but the config is called {CONFIG_FILE}; rename it, or pass \
         --config {misnamed}"
    )))
}
