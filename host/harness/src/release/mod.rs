//! Releases: what instructs the model, frozen under a content hash, and who gets which.
//!
//! A release holds no policy. A run on one has today's catalog and config, and only reads its
//! instructions and `context` settings from elsewhere.

mod instructions;
mod manifest;
mod rollout;

pub mod status;

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use self::manifest::Manifest;
use crate::catalog::Catalog;
use crate::disk;
use crate::workspace::Workspace;

pub(crate) use self::instructions::Instructions;
pub use self::rollout::Canary;
pub use self::rollout::Listed;
pub use self::rollout::Rollout;

/// Of manifests and of the rollout.
const FORMAT: u64 = 1;
const MANIFEST: &str = "manifest.json";
const FILES: &str = "files";
const MAX_JSON_BYTES: u64 = 64 << 20;

/// A release that has been checked against its hash.
pub struct Release {
    pub hash: String,
    manifest: Manifest,
    /// Today's workspace, with the release's instructions and settings.
    pub(crate) workspace: Workspace,
}

impl Release {
    /// Freezes the working files. If they are a release already, that is it, repaired if need be.
    pub fn create(catalog: &Catalog, name: Option<&str>) -> Result<Self> {
        let workspace = &catalog.workspace;
        let instructions = Instructions::read(workspace)?;
        let manifest = Manifest::new(catalog, &instructions)?;
        let hash = manifest.hash();
        Rollout::update(workspace, |rollout| {
            rollout.list(&hash, name)?;
            let place = folder(workspace).join(&hash);
            match Self::open(workspace, &hash) {
                Ok(_) => {}
                Err(error) if error.is::<Newer>() => return Err(error),
                Err(_) => store(&place, &manifest, &instructions)
                    .with_context(|| format!("cannot write {}", place.display()))?,
            }
            Self::open(workspace, &hash)
        })
    }

    /// Reads the release `hash`, and refuses it if any byte has changed.
    pub fn open(today: &Workspace, hash: &str) -> Result<Self> {
        let read = || -> Result<Self> {
            let place = folder(today).join(hash);
            let manifest: Manifest = read_versioned(&place.join(MANIFEST))?;
            ensure!(manifest.hash() == hash, "its manifest has changed");
            let mut workspace = today.clone();
            workspace.config.context = manifest.context(&today.config.context)?;
            workspace.snapshot = Some(place.join(FILES));
            ensure!(manifest.lists(&Instructions::read(&workspace)?), "its files have changed");
            Ok(Self { hash: hash.to_owned(), manifest, workspace })
        };
        read().map_err(|cause| match cause.is::<Newer>() {
            true => cause,
            false => anyhow::anyhow!(
                "the release {} is damaged ({cause:#}); leave it with `paddock release rollback`, \
                 or make it again with `paddock release create`",
                short(hash)
            ),
        })
    }

    /// Says how today's tools differ from those that it was made with, if they do.
    pub fn drift(&self, catalog: &Catalog) -> Option<String> {
        let changes = self.manifest.tool_changes(catalog);
        (!changes.is_empty()).then(|| {
            let (name, changes) = (short(&self.hash), changes.join(", "));
            format!("the release {name} was made with other tool schemas than today's: {changes}")
        })
    }
}

/// The start of a hash, by which people know a release.
pub fn short(hash: &str) -> &str {
    hash.get(..12).unwrap_or(hash)
}

/// The hash that the working files would have as a release.
pub fn working_version(catalog: &Catalog) -> Result<String> {
    Ok(Manifest::new(catalog, &Instructions::read(&catalog.workspace)?)?.hash())
}

fn folder(workspace: &Workspace) -> PathBuf {
    workspace.state_path().join("releases")
}

/// Writes a release beside `place` and moves it there, so that none is ever seen in part.
fn store(place: &Path, manifest: &Manifest, instructions: &Instructions) -> io::Result<()> {
    let draft = tempfile::tempdir_in(place.parent().unwrap_or(place))?;
    instructions.write(&draft.path().join(FILES))?;
    fs::write(draft.path().join(MANIFEST), serde_json::to_vec_pretty(manifest)?)?;
    if place.exists() {
        fs::remove_dir_all(place)?;
    }
    fs::rename(draft.path(), place)
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{} is from a newer version of Paddock (format {format}; this one reads {FORMAT}) and was \
     left untouched; upgrade Paddock",
    path.display()
)]
struct Newer {
    path: PathBuf,
    format: u64,
}

fn read_versioned<T: DeserializeOwned>(path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Header {
        format: u64,
    }
    let text = disk::read_text(path, MAX_JSON_BYTES)?;
    let Header { format } = serde_json::from_str(&text)?;
    ensure!(format <= FORMAT, Newer { path: path.to_owned(), format });
    Ok(serde_json::from_str(&text)?)
}
