//! Where an embedded model's weights come from, and how they become one GGUF file in the cache.

use std::fmt::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use paddock_inference::{CONFIG, OPTIONAL_FILES, TOKENIZER};
use tokio::sync::mpsc;

use super::{DEFAULT_MODEL, Stage};
use crate::digest::short_digest;
use crate::hub::{self, Repository};
use crate::model::SetupError;
use crate::model::server::Env;

/// Its number goes up when a converted file of an earlier version would no longer do.
const CONVERTED: &str = "v1.gguf";

type OnProgress<'a> = &'a (dyn Fn(Stage, u64, u64) + Sync);

#[derive(Debug)]
pub(super) struct Weights {
    /// The GGUF file, which may have yet to be made.
    pub file: PathBuf,
    source: Source,
}

#[derive(Debug)]
enum Source {
    File,
    Folder(PathBuf),
    Hub(String, hub::Access),
}

impl Weights {
    /// A path wins over a hub name, but no file in a workspace can stand in for the default.
    pub(super) fn find(name: &str, root: &Path, env: Env<'_>) -> Result<Self, SetupError> {
        let unusable = |problem: String| SetupError::setting("model_name", problem);
        let home = |rest: &str| Some(Path::new(&env.get("HOME")?).join(rest));
        let path = name.strip_prefix("~/").and_then(home).unwrap_or_else(|| root.join(name));
        let may_be_path = name != DEFAULT_MODEL;
        if may_be_path && path.is_file() {
            return Ok(Self { file: path, source: Source::File });
        }
        let cache = etcetera::choose_base_strategy()
            .map_err(|_| unusable("needs a home folder to keep the model in; set HOME".into()))?;
        let cache = cache.cache_dir().join("paddock/models");
        let (place, source) = if may_be_path && path.is_dir() {
            let stamp =
                stamp(&path).map_err(|cause| unusable(format!("cannot be read: {cause}")))?;
            (cache.join("_folders").join(stamp), Source::Folder(path))
        } else if hub::is_name(name) && !name.ends_with(".gguf") {
            (cache.join(name), Source::Hub(name.to_owned(), hub::Access::from_env(env.0)))
        } else {
            return Err(unusable(format!(
                "is {name:?}, which is no file or folder, nor a hub name such as OWNER/MODEL"
            )));
        };
        Ok(Self { file: place.with_added_extension(CONVERTED), source })
    }

    /// Whether the file is one that Paddock made, and can make again.
    pub(super) fn is_cached(&self) -> bool {
        !matches!(self.source, Source::File)
    }

    /// Makes the file, unless it is there.
    pub(super) async fn prepare(&self, on_progress: OnProgress<'_>) -> Result<(), String> {
        if self.file.is_file() {
            return Ok(());
        }
        match &self.source {
            Source::File => Err(format!("{} is gone", self.file.display())),
            Source::Folder(folder) => {
                self.convert(folder, hub::lock(&self.file).await?, on_progress).await
            }
            Source::Hub(name, access) => {
                let (lock, folder) =
                    (hub::lock(&self.file).await?, self.file.with_extension("download"));
                if !self.file.is_file() {
                    download(name, access, &folder, on_progress).await?;
                }
                self.convert(&folder, lock, on_progress).await.map_err(|problem| {
                    format!("{problem}. If the download is damaged, delete {}", folder.display())
                })?;
                // The checkpoint is over three times the size of what was made of it.
                let _ = tokio::fs::remove_dir_all(folder).await;
                Ok(())
            }
        }
    }

    /// The work stops at the next tensor if the future is dropped, and holds `lock` until then.
    async fn convert(
        &self,
        folder: &Path,
        lock: std::fs::File,
        on_progress: OnProgress<'_>,
    ) -> Result<(), String> {
        if self.file.is_file() {
            // Another process was first.
            return Ok(());
        }
        let (folder, file) = (folder.to_owned(), self.file.clone());
        let (sender, mut progress) = mpsc::unbounded_channel();
        let work = tokio::task::spawn_blocking(move || {
            let _lock = lock;
            paddock_inference::convert(&folder, &file, &mut |done, total| {
                sender.send((done, total)).map_or(ControlFlow::Break(()), ControlFlow::Continue)
            })
        });
        while let Some((done, total)) = progress.recv().await {
            on_progress(Stage::Quantising, done, total);
        }
        work.await.map_err(|error| error.to_string())?.map_err(|error| error.to_string())
    }
}

/// The small files come first, so that a model that cannot be run costs no large download.
async fn download(
    name: &str,
    access: &hub::Access,
    folder: &Path,
    on_progress: OnProgress<'_>,
) -> Result<(), String> {
    let repository = Repository::new(name, access, crate::http::client())?;
    repository
        .download(&repository.files(&[CONFIG], &OPTIONAL_FILES).await?, folder, &|_| {})
        .await?;
    let names = paddock_inference::check_config(folder)
        .and_then(|()| paddock_inference::weight_files(folder))
        .map_err(|error| error.to_string())?;
    let names: Vec<_> = [TOKENIZER].into_iter().chain(names.iter().map(String::as_str)).collect();
    let files = repository.files(&names, &[]).await?;
    let total = files.iter().map(|file| file.size).sum();
    on_progress(Stage::Downloading, 0, total);
    repository.download(&files, folder, &|done| on_progress(Stage::Downloading, done, total)).await
}

/// A name for the checkpoint in `folder` that changes when one of its files does.
fn stamp(folder: &Path) -> std::io::Result<String> {
    let paths = std::fs::read_dir(folder.canonicalize()?)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    let is_part = |path: &&PathBuf| {
        path.extension().is_some_and(|it| it == "safetensors" || it == "json" || it == "jinja")
    };
    let mut listing = String::new();
    for path in paths.iter().filter(is_part) {
        let file = path.metadata()?;
        let _ = writeln!(listing, "{path:?} {} {:?}", file.len(), file.modified()?);
    }
    Ok(short_digest(listing.as_bytes()))
}
