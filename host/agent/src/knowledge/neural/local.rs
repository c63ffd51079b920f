//! A model that runs in this process.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use super::bert::{Bert, CONFIG, Fault, POOLING, TOKENIZER, WEIGHTS};
use super::{Places, Unavailable};
use crate::hub::{self, Repository};

#[derive(Debug)]
pub(super) struct Local {
    name: String,
    places: Places,
    model: OnceCell<Arc<Bert>>,
}

impl Local {
    pub(super) fn new(name: &str, places: &Places) -> Self {
        Self { name: name.to_owned(), places: places.clone(), model: OnceCell::new() }
    }

    pub(super) fn pending_download(&self) -> Option<&str> {
        self.folder().is_some_and(|folder| !folder.is_dir()).then_some(&self.name)
    }

    pub(super) async fn embed(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, Unavailable> {
        let model = self.model().await?;
        self.compute(move || texts.iter().map(|text| model.embed(text)).collect()).await
    }

    pub(super) async fn judge(
        &self,
        query: String,
        texts: Vec<String>,
    ) -> Result<Vec<f32>, Unavailable> {
        let model = self.model().await?;
        self.compute(move || texts.iter().map(|text| model.judge(&query, text)).collect()).await
    }

    /// The folder of that name if there is one, or else the place of a hub's model in the cache.
    fn folder(&self) -> Option<PathBuf> {
        let own = Some(self.places.root.join(&self.name)).filter(|folder| folder.is_dir());
        own.or_else(|| hub::is_name(&self.name).then(|| self.places.cache.join(&self.name)))
    }

    async fn model(&self) -> Result<Arc<Bert>, Unavailable> {
        let load = async || {
            let name = &self.name;
            let folder = self.folder().ok_or_else(|| {
                Unavailable(format!(
                    "{name} is neither a folder nor a hub name such as OWNER/MODEL"
                ))
            })?;
            if !folder.is_dir() {
                self.download(&folder).await.map_err(Unavailable)?;
            }
            self.compute(move || Bert::load(&folder).map(Arc::new)).await
        };
        self.model.get_or_try_init(load).await.cloned()
    }

    /// Makes `folder` appear with all the model's files, or not at all.
    async fn download(&self, folder: &Path) -> Result<(), String> {
        let draft = folder.with_added_extension("download");
        let _lock = hub::lock(&draft).await?;
        if folder.is_dir() {
            return Ok(());
        }
        let access = hub::Access::from_env(&|name| std::env::var(name).ok());
        let repository = Repository::new(&self.name, &access, (self.places.http)())?;
        let files = repository.files(&[CONFIG, TOKENIZER, WEIGHTS], &[POOLING]).await?;
        repository.download(&files, &draft, &|_| {}).await?;
        tokio::fs::rename(&draft, folder).await.map_err(|cause| hub::unwritable(folder, &cause))
    }

    async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Unavailable> {
        let result = spawn_blocking(work).await.unwrap_or_else(|error| Err(error.into()));
        result.map_err(|cause| Unavailable(format!("{} cannot be used: {cause}", self.name)))
    }
}
