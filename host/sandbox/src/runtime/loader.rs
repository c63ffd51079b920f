//! From a file to linked code, by way of the cache.

use std::num::NonZero;
use std::sync::Arc;
use std::thread::available_parallelism;

use tokio::sync::{OnceCell, Semaphore};

use super::cache::{Cache, Key};
use super::code::Code;
use super::engines::Engines;
use super::{LoadError, Options, Source, blocking, compile};

/// Each compile uses every core and may use gigabytes.
const MAX_COMPILES: usize = 4;

pub(super) struct Loader {
    pub(super) options: Options,
    pub(super) cache: Cache,
    engines: OnceCell<Arc<Engines>>,
    compiles: Semaphore,
}

impl Loader {
    /// Checks the cache folder. The engine starts with the first load.
    pub(super) fn new(options: Options) -> Result<Self, LoadError> {
        let cache = Cache::open(options.cache.clone())?;
        let cores = available_parallelism().map_or(1, NonZero::get);
        let compiles = Semaphore::new(cores.min(MAX_COMPILES));
        Ok(Self { options, cache, engines: OnceCell::new(), compiles })
    }

    /// Compiles a file, unless the cache holds its code.
    pub(super) async fn code(self: &Arc<Self>, source: &Source) -> Result<Code, LoadError> {
        match self.cached_code(source.digest()).await {
            Some(code) => Ok(code),
            None => self.compile(source).await,
        }
    }

    pub(super) async fn cached_code(self: &Arc<Self>, digest: &str) -> Option<Code> {
        let (loader, engines) = (self.clone(), self.engines().await.ok()?);
        let key = Key::code(digest, engines.compatibility());
        let link = move || loader.cache.get(&key).map(|it| Code::link(engines, &it)).transpose();
        blocking(link).await.ok()?
    }

    async fn compile(self: &Arc<Self>, source: &Source) -> Result<Code, LoadError> {
        let (loader, engines) = (self.clone(), self.engines().await?);
        let key = Key::code(source.digest(), engines.compatibility());
        let _permit = self.compiles.acquire().await.map_err(LoadError::host)?;
        let artifact = compile::run(source, &self.options, &self.cache).await?;
        blocking(move || {
            let code = Code::link(engines, &artifact)?;
            loader.cache.put(&key, &artifact);
            Ok(code)
        })
        .await
    }

    async fn engines(&self) -> Result<Arc<Engines>, LoadError> {
        let start = || async { Engines::start().map(Arc::new).map_err(LoadError::host) };
        self.engines.get_or_try_init(start).await.cloned()
    }
}
