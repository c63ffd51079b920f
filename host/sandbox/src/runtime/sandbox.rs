//! From a file to a plugin.

use std::sync::Arc;

use futures::future::BoxFuture;

use super::cache::Key;
use super::code::Code;
use super::describe::describe;
use super::loader::Loader;
use super::{Documents, Isolation, Kind, LoadError, Manifest, Options, Plugin, Source};

/// Loads plugins, which then share its engine. Cheap to clone.
#[derive(Clone)]
pub struct Sandbox {
    loader: Arc<Loader>,
    documents: Documents,
    isolation: Isolation,
}

impl Sandbox {
    /// Checks the cache folder. The engine starts with the first load.
    pub fn new(options: Options) -> Result<Self, LoadError> {
        let loader = Arc::new(Loader::new(options)?);
        Ok(Self { documents: Documents::new(loader.clone()), loader, isolation: Isolation::Inline })
    }

    /// The same sandbox, for plugins that are to run with `isolation`. A new one runs them inline.
    #[must_use]
    pub fn with_isolation(&self, isolation: Isolation) -> Self {
        Self { isolation, ..self.clone() }
    }

    /// Where the plugins that it loads run.
    pub fn isolation(&self) -> Isolation {
        self.isolation
    }

    /// Starts a worker if its plugins need one, so that the first to load need not wait for that.
    pub fn start_ahead(&self) {
        if self.isolation == Isolation::Process {
            self.loader.spare.prepare();
        }
    }

    /// The manifest of a file that has loaded before. Touches neither the engine nor any code.
    pub fn cached_manifest(&self, digest: &str) -> Option<Manifest> {
        let json = self.loader.cache.get(&Key::manifest(plain(digest)?))?;
        serde_json::from_slice(&json).ok()
    }

    /// Compiles and describes a file, unless the cache holds the results.
    pub async fn load(&self, source: &Source) -> Result<Plugin, LoadError> {
        self.compile(source).await
    }

    /// Loads a file that has loaded before, without its bytes.
    pub async fn load_cached(&self, digest: &str) -> Option<Plugin> {
        self.recall(digest).await
    }

    // These two are boxed, or each crate that loads a plugin would compile the loader again.
    fn compile<'a>(&'a self, source: &'a Source) -> BoxFuture<'a, Result<Plugin, LoadError>> {
        Box::pin(async {
            let code = self.loader.code(source, self.isolation).await?;
            self.describe(source.digest(), code).await
        })
    }

    fn recall<'a>(&'a self, digest: &'a str) -> BoxFuture<'a, Option<Plugin>> {
        Box::pin(async {
            let code = self.loader.cached_code(plain(digest)?, self.isolation).await.ok()??;
            self.describe(digest, code).await.ok()
        })
    }

    /// What reads PDF, Word and Excel files, for this sandbox's plugins and for the host.
    pub fn documents(&self) -> &Documents {
        &self.documents
    }

    async fn describe(&self, digest: &str, code: Code) -> Result<Plugin, LoadError> {
        if let Some(manifest) = self.cached_manifest(digest) {
            return Ok(Plugin::new(code, manifest, self.documents.clone()));
        }
        let manifest = match code.outline.manifest.kind {
            Kind::Tools => describe(&code, self.loader.options.describe_timeout).await?,
            _ => code.outline.manifest.clone(),
        };
        let json = serde_json::to_vec(&manifest).map_err(LoadError::host)?;
        self.loader.cache.put(&Key::manifest(digest), &json);
        Ok(Plugin::new(code, manifest, self.documents.clone()))
    }
}

/// A digest may come from a lock file, and becomes part of a path.
fn plain(digest: &str) -> Option<&str> {
    digest.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(digest)
}
