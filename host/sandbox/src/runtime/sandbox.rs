//! From a file to a plugin, by way of the cache.

use std::num::NonZero;
use std::sync::Arc;
use std::thread::available_parallelism;

use tokio::sync::{OnceCell, Semaphore};

use super::cache::{Cache, Key};
use super::code::Code;
use super::describe::describe;
use super::engines::Engines;
use super::{Kind, LoadError, Manifest, Options, Plugin, Source, blocking, compile};

/// Each compile uses every core and may use gigabytes.
const MAX_COMPILES: usize = 4;

/// Loads plugins, which then share its engine. Cheap to clone.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    options: Options,
    cache: Cache,
    engines: OnceCell<Arc<Engines>>,
    compiles: Semaphore,
}

impl Sandbox {
    /// Checks the cache folder. The engine starts with the first load.
    pub fn new(options: Options) -> Result<Self, LoadError> {
        let cache = Cache::open(options.cache.clone())?;
        let cores = available_parallelism().map_or(1, NonZero::get);
        let compiles = Semaphore::new(cores.min(MAX_COMPILES));
        Ok(Self(Arc::new(Shared { options, cache, engines: OnceCell::new(), compiles })))
    }

    /// The manifest of a file that has loaded before. Touches neither the engine nor any code.
    pub fn cached_manifest(&self, digest: &str) -> Option<Manifest> {
        let json = self.0.cache.get(&Key::manifest(plain(digest)?))?;
        serde_json::from_slice(&json).ok()
    }

    /// Compiles and describes a file, unless the cache holds the results.
    pub async fn load(&self, source: &Source) -> Result<Plugin, LoadError> {
        let code = match self.cached_code(source.digest()).await {
            Some(code) => code,
            None => self.compile(source).await?,
        };
        self.describe(source.digest(), code).await
    }

    /// Loads a file that has loaded before, without its bytes.
    pub async fn load_cached(&self, digest: &str) -> Option<Plugin> {
        let code = self.cached_code(plain(digest)?).await?;
        self.describe(digest, code).await.ok()
    }

    async fn engines(&self) -> Result<Arc<Engines>, LoadError> {
        let start = || async { Engines::start().map(Arc::new).map_err(LoadError::host) };
        self.0.engines.get_or_try_init(start).await.cloned()
    }

    async fn cached_code(&self, digest: &str) -> Option<Code> {
        let (shared, engines) = (self.0.clone(), self.engines().await.ok()?);
        let key = Key::code(digest, engines.compatibility());
        let link = move || shared.cache.get(&key).map(|it| Code::link(engines, &it)).transpose();
        blocking(link).await.ok()?
    }

    async fn compile(&self, source: &Source) -> Result<Code, LoadError> {
        let (shared, engines) = (self.0.clone(), self.engines().await?);
        let key = Key::code(source.digest(), engines.compatibility());
        let _permit = self.0.compiles.acquire().await.map_err(LoadError::host)?;
        let artifact = compile::run(source, &shared.options, &shared.cache).await?;
        blocking(move || {
            let code = Code::link(engines, &artifact)?;
            shared.cache.put(&key, &artifact);
            Ok(code)
        })
        .await
    }

    async fn describe(&self, digest: &str, code: Code) -> Result<Plugin, LoadError> {
        if let Some(manifest) = self.cached_manifest(digest) {
            return Ok(Plugin::new(code, manifest));
        }
        let manifest = match code.outline.manifest.kind {
            Kind::Tools => describe(&code, self.0.options.describe_timeout).await?,
            Kind::Functions | Kind::Command => code.outline.manifest.clone(),
        };
        let json = serde_json::to_vec(&manifest).map_err(LoadError::host)?;
        self.0.cache.put(&Key::manifest(digest), &json);
        Ok(Plugin::new(code, manifest))
    }
}

/// A digest may come from a lock file, and becomes part of a path.
fn plain(digest: &str) -> Option<&str> {
    digest.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(digest)
}
