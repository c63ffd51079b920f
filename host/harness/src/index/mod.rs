//! The index of `context.rag.sources`: a SQLite file that holds nothing but what the sources do.

mod database;
mod file;
mod hits;
mod lexical;
mod refresh;
mod semantic;
mod sources;
mod vectors;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::Instant;

use anyhow::Result;
use paddock_agent::knowledge::{Embedder, Passage, Places, excerpt};
use paddock_policy::GuestPath;
use paddock_sandbox::files::Tree;
use paddock_sandbox::net::client_builder;
use paddock_sandbox::runtime::Documents;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use tokio::sync::{Mutex, Semaphore};
use tokio::task::spawn_blocking;

use self::database::Database;
use self::hits::Hit;
use self::lexical::Query;
use self::semantic::{Embeddings, Rerank};
use self::sources::Sources;
use crate::blocking;
use crate::catalog::Catalog;
use crate::config::RagConfig;
use crate::reporter::Reporter;

pub use self::refresh::Refreshed;

/// What follows in a longer query is not searched for.
const MAX_QUERY_BYTES: usize = 8 << 10;
/// How far down each ranking counts when two are fused.
const FUSED_RANKS: usize = 50;

/// Which files the one who asks may know about.
pub type Allow<'a> = &'a (dyn Fn(&GuestPath) -> bool + Sync);

/// Searches the sources. Any number of threads and processes may share them.
pub struct Index {
    corpus: Arc<Corpus>,
    max_chars: usize,
    embeddings: Option<Embeddings>,
    rerank: Option<Rerank>,
    /// The latest refresh, and when it began.
    refreshed: Mutex<Option<(Instant, Refreshed)>>,
}

/// The files, and where their chunks are kept.
struct Corpus {
    sources: Sources,
    tree: Tree,
    database: Database,
    documents: Documents,
    reporter: Arc<dyn Reporter>,
    /// One permit for each core, so that a crowd of searches leaves time for other work.
    readers: Semaphore,
}

impl Corpus {
    /// Does `work`, which reads the index, without holding up other tasks.
    async fn off_thread<T>(&self, work: impl FnOnce() -> T) -> T {
        let _permit = self.readers.acquire().await;
        blocking::in_place(work)
    }
}

/// The result of a search.
#[derive(Clone, Debug, Default)]
pub struct Found {
    /// Best first, each within `max_section_chars`.
    pub passages: Vec<Passage>,
    /// Why the search was simpler than the config asks for.
    pub notice: Option<String>,
}

impl Index {
    /// The workspace's index, if it has sources. Nothing is read yet.
    pub fn open(catalog: &Catalog) -> Result<Option<Self>> {
        let Catalog { workspace, policy, documents, .. } = catalog;
        let config = &workspace.config.context.rag;
        if config.sources.is_empty() {
            return Ok(None);
        }
        let corpus = Arc::new(Corpus {
            sources: Sources { roots: config.sources.clone(), policy: Arc::clone(policy) },
            tree: workspace.tree()?,
            database: Database::new(&workspace.state_dir()?),
            documents: documents.clone(),
            reporter: Arc::clone(workspace.reporter()),
            readers: Semaphore::new(available_parallelism().map_or(1, usize::from)),
        });
        let cache = workspace.environment.cache_dir()?.join("models");
        let places = Places { root: workspace.root.clone(), cache, http: client_builder };
        let embedder = config.embeddings.as_ref().map(|config| Embedder::new(config, &places));
        Ok(Some(Self {
            corpus,
            max_chars: config.max_section_chars,
            embeddings: embedder.map(Embeddings::new),
            rerank: config.rerank.as_ref().map(|config| Rerank::new(config, &places)),
            refreshed: Mutex::default(),
        }))
    }

    /// Takes in what has changed. When nothing has, it costs one `stat` a file and writes nothing.
    /// Callers that come while one refresh is under way share the next.
    pub async fn refresh(&self) -> Result<Refreshed> {
        let asked = Instant::now();
        let mut latest = self.refreshed.lock().await;
        if let Some((_, report)) = latest.as_ref().filter(|(began, _)| *began > asked) {
            return Ok(report.clone());
        }
        let began = Instant::now();
        let report = self.update(Corpus::refresh).await?;
        *latest = Some((began, report.clone()));
        Ok(report)
    }

    /// Throws the index away, whatever its format, and makes it again.
    pub async fn rebuild(&self) -> Result<Refreshed> {
        self.update(Corpus::rebuild).await
    }

    async fn update(&self, how: fn(&Corpus) -> Result<Refreshed>) -> Result<Refreshed> {
        let corpus = Arc::clone(&self.corpus);
        let mut report = spawn_blocking(move || how(&corpus)).await??;
        if let Some(embeddings) = &self.embeddings {
            report.notice = embeddings.catch_up(&self.corpus).await?.err();
        }
        Ok(report)
    }

    /// The best `limit` passages of the files that are allowed, as of the last refresh.
    pub async fn search(&self, text: &str, limit: usize, allow: Allow<'_>) -> Result<Found> {
        let text = &text[..text.floor_char_boundary(MAX_QUERY_BYTES)];
        let limit = limit.min(RagConfig::MAX_PASSAGES);
        let Some(query) = Query::new(text).filter(|_| limit > 0) else {
            return Ok(Found::default());
        };
        let allow = |path: &GuestPath| self.corpus.sources.admit(path) && allow(path);
        let candidates = self.rerank.as_ref().map_or(limit, |it| it.candidates.max(limit));
        let depth =
            if self.embeddings.is_some() { candidates.max(FUSED_RANKS) } else { candidates };

        let mut notices = Vec::new();
        let by_words = || self.corpus.database.read(|index| query.search(index, depth, &allow));
        let mut hits = self.corpus.off_thread(by_words).await?;
        if let Some(embeddings) = &self.embeddings {
            match embeddings.search(&self.corpus, text, depth, &allow).await? {
                Ok(near) => hits = hits::fuse([hits, near]),
                Err(notice) => notices.push(notice),
            }
        }
        hits.truncate(candidates);
        let mut passages = self.corpus.off_thread(|| self.shorten(hits, &query)).await?;
        if let Some(rerank) = self.rerank.as_ref().filter(|_| !passages.is_empty()) {
            notices.extend(rerank.sort(&self.corpus, text, &mut passages).await.err());
        }
        passages.truncate(limit);
        Ok(Found { passages, notice: (!notices.is_empty()).then(|| notices.join("; ")) })
    }

    fn shorten(&self, mut hits: Vec<Hit>, query: &Query) -> Result<Vec<Passage>> {
        for Hit { chunk, passage } in &mut hits {
            if passage.text.chars().count() > self.max_chars {
                let wanted = self.corpus.database.read(|index| query.matches(index, *chunk))?;
                passage.text = excerpt(&passage.text, &wanted, self.max_chars).to_owned();
            }
        }
        Ok(hits.into_iter().map(|hit| hit.passage).collect())
    }

    /// Each folder that holds indexed files which are allowed, with their number, by name.
    pub async fn overview(&self, allow: Allow<'_>) -> Result<Vec<(GuestPath, usize)>> {
        let count = |index: &Connection| {
            let mut select = index.prepare("SELECT path FROM files WHERE problem IS NULL")?;
            let mut folders = BTreeMap::new();
            for path in select.query_map([], |row| row.get::<_, String>(0))? {
                let path = GuestPath::parse(&path?)?;
                if self.corpus.sources.admit(&path) && allow(&path) {
                    *folders.entry(path.parent().unwrap_or_default()).or_default() += 1;
                }
            }
            Ok(folders.into_iter().collect())
        };
        self.corpus.off_thread(|| self.corpus.database.read(count)).await
    }

    /// The version of each of `paths` that is indexed.
    pub(crate) async fn versions(
        &self,
        mut paths: Vec<GuestPath>,
    ) -> Result<BTreeMap<GuestPath, String>> {
        paths.retain(|path| self.corpus.sources.admit(path));
        if paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        let find = |index: &Connection| {
            let mut select =
                index.prepare("SELECT version FROM files WHERE path = ? AND problem IS NULL")?;
            let mut versions = BTreeMap::new();
            for path in paths {
                let version = select.query_row([path.as_str()], |row| row.get(0)).optional()?;
                versions.extend(version.map(|version| (path, version)));
            }
            Ok(versions)
        };
        self.corpus.off_thread(|| self.corpus.database.read(find)).await
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("sources", &self.corpus.sources.roots).finish_non_exhaustive()
    }
}

/// Starts a transaction that waits for other writers, where a deferred one would fail.
fn write(connection: &mut Connection) -> rusqlite::Result<Transaction<'_>> {
    connection.transaction_with_behavior(TransactionBehavior::Immediate)
}
