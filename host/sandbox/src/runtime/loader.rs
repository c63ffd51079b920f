//! From a file to code that can run, by way of the cache.

use std::num::NonZero;
use std::sync::Arc;
use std::thread::available_parallelism;

use tokio::sync::{OnceCell, Semaphore};

use super::cache::{Cache, Key};
use super::code::{Code, Place, Shared};
use super::compile::Outline;
use super::engines::Engines;
use super::linked::Linked;
use super::worker::{Spare, Workers};
use super::{Isolation, LoadError, Options, Source, blocking, compile};

/// Each compile uses every core and may use gigabytes.
const MAX_COMPILES: usize = 4;
/// Instances in the host's own pool.
const SLOTS: u32 = 32;

pub(super) struct Loader {
    pub(super) options: Options,
    pub(super) cache: Cache,
    pub(super) spare: Arc<Spare>,
    shared: Arc<Shared>,
    engines: OnceCell<Arc<Engines>>,
    compiles: Semaphore,
}

impl Loader {
    /// Checks the cache folder. The engine starts with the first load.
    pub(super) fn new(options: Options) -> Result<Self, LoadError> {
        let cores = available_parallelism().map_or(1, NonZero::get);
        Ok(Self {
            cache: Cache::open(options.cache.clone(), options.cache_mb)?,
            spare: Arc::new(Spare::new(options.worker.clone())),
            shared: Arc::new(Shared::new()),
            engines: OnceCell::new(),
            compiles: Semaphore::new(cores.min(MAX_COMPILES)),
            options,
        })
    }

    /// Compiles a file, unless the cache holds its code.
    pub(super) async fn code(
        self: &Arc<Self>,
        source: &Source,
        isolation: Isolation,
    ) -> Result<Code, LoadError> {
        isolation.check().map_err(LoadError::Host)?;
        if let Some(code) = self.cached_code(source.digest(), isolation).await? {
            return Ok(code);
        }
        let key = self.key(source.digest(), isolation).await?;
        let _permit = self.compiles.acquire().await.map_err(LoadError::host)?;
        // Whoever held this before, in any process, has most likely compiled the file meanwhile.
        let _lock = self.cache.lock(&key, self.options.compile_timeout_for(source)).await;
        if let Some(code) = self.cached_code(source.digest(), isolation).await? {
            return Ok(code);
        }
        let artifact = Arc::new(compile::run(source, isolation, &self.options, &self.cache).await?);
        let (loader, code) = (self.clone(), self.place(Arc::clone(&artifact), isolation).await?);
        blocking(move || {
            loader.cache.put(&key, &artifact);
            Ok(code)
        })
        .await
    }

    pub(super) async fn cached_code(
        self: &Arc<Self>,
        digest: &str,
        isolation: Isolation,
    ) -> Result<Option<Code>, LoadError> {
        let (loader, key) = (self.clone(), self.key(digest, isolation).await?);
        let Some(artifact) = blocking(move || Ok(loader.cache.get(&key))).await? else {
            return Ok(None);
        };
        match self.place(artifact.into(), isolation).await {
            // It may have stalled its worker, and would do so on each further try.
            Err(error) if isolation == Isolation::Process => Err(error),
            placed => Ok(placed.ok()),
        }
    }

    async fn place(&self, artifact: Arc<Vec<u8>>, isolation: Isolation) -> Result<Code, LoadError> {
        let (outline, _) = Outline::unpack(&artifact)?;
        let place = match isolation {
            Isolation::Inline => {
                let engines = self.engines().await?;
                Place::Inline(blocking(move || Linked::new(engines, &artifact)).await?.into())
            }
            Isolation::Process => {
                Place::Workers(Workers::start(Arc::clone(&self.spare), artifact).await?)
            }
        };
        Ok(Code { shared: Arc::clone(&self.shared), outline, place })
    }

    async fn key(&self, digest: &str, isolation: Isolation) -> Result<Key, LoadError> {
        Ok(Key::code(digest, self.engines().await?.compatibility(), isolation))
    }

    async fn engines(&self) -> Result<Arc<Engines>, LoadError> {
        let start = || async { Engines::start(SLOTS).map(Arc::new).map_err(LoadError::host) };
        self.engines.get_or_try_init(start).await.cloned()
    }
}
