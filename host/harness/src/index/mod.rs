//! The index of `context.rag.sources`: a SQLite file that holds nothing but what the sources do.

mod database;
mod hits;
mod lexical;
mod refresh;
mod semantic;
mod sources;
mod vectors;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Timestamp;
use paddock_agent::knowledge::{Embedder, Passage, Places, excerpt};
use paddock_policy::GuestPath;
use paddock_sandbox::files::Tree;
use paddock_sandbox::net::client_builder;
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use tokio::task::spawn_blocking;

use self::database::Database;
use self::hits::Hit;
use self::lexical::Query;
pub(crate) use self::refresh::Refreshed;
use self::semantic::{Embeddings, Rerank};
use self::sources::Sources;
use crate::catalog::Catalog;
use crate::config::RagConfig;
use crate::workspace;

/// What follows in a longer query is not searched for.
const MAX_QUERY_BYTES: usize = 8 << 10;
/// How far down each ranking counts when two are fused.
const FUSED_RANKS: usize = 50;
/// Less work than this is over before a bar could be read.
const MIN_SHOWN_STEPS: usize = 20;

/// Which files the one who asks may know about.
pub(crate) type Allow<'a> = &'a (dyn Fn(&GuestPath) -> bool + Sync);

/// Searches the sources. Any number of threads and processes may share them.
pub(crate) struct Index {
    shelf: Arc<Shelf>,
    max_chars: usize,
    embeddings: Option<Embeddings>,
    rerank: Option<Rerank>,
}

/// The files, and where their chunks are kept.
struct Shelf {
    sources: Sources,
    tree: Tree,
    database: Database,
}

/// The result of a search.
#[derive(Clone, Debug, Default)]
pub(crate) struct Found {
    /// Best first, each within `max_section_chars`.
    pub passages: Vec<Passage>,
    /// Why the search was simpler than the config asks for.
    pub notice: Option<String>,
}

impl Index {
    /// The workspace's index, if it has sources. Nothing is read yet.
    pub(crate) fn open(catalog: &Catalog) -> Result<Option<Self>> {
        let Catalog { workspace, policy, .. } = catalog;
        let config = &workspace.config.context.rag;
        if config.sources.is_empty() {
            return Ok(None);
        }
        let shelf = Arc::new(Shelf {
            sources: Sources { roots: config.sources.clone(), policy: Arc::clone(policy) },
            tree: workspace.tree()?,
            database: Database::new(&workspace.state_dir()?),
        });
        let cache = workspace::cache_dir()?.join("models");
        let places = Places { root: workspace.root.clone(), cache, http: client_builder };
        let embedder = config.embeddings.as_ref().map(|config| Embedder::new(config, &places));
        Ok(Some(Self {
            shelf,
            max_chars: config.max_section_chars,
            embeddings: embedder.map(Embeddings::new),
            rerank: config.rerank.as_ref().map(|config| Rerank::new(config, &places)),
        }))
    }

    /// Takes in what has changed. When nothing has, it costs one `stat` a file and writes nothing.
    pub(crate) async fn refresh(&self) -> Result<Refreshed> {
        self.update(Shelf::refresh).await
    }

    /// Throws the index away, whatever its format, and makes it again.
    pub(crate) async fn rebuild(&self) -> Result<Refreshed> {
        self.update(Shelf::rebuild).await
    }

    async fn update(&self, how: fn(&Shelf) -> Result<Refreshed>) -> Result<Refreshed> {
        let shelf = Arc::clone(&self.shelf);
        let mut report = spawn_blocking(move || how(&shelf)).await??;
        if let Some(embeddings) = &self.embeddings {
            report.notice = embeddings.catch_up(&self.shelf).await?.err();
        }
        Ok(report)
    }

    /// The best `limit` passages of the files that are allowed, as of the last refresh.
    pub(crate) async fn search(&self, text: &str, limit: usize, allow: Allow<'_>) -> Result<Found> {
        let text = &text[..text.floor_char_boundary(MAX_QUERY_BYTES)];
        let limit = limit.min(RagConfig::MAX_PASSAGES);
        let Some(query) = Query::new(text).filter(|_| limit > 0) else {
            return Ok(Found::default());
        };
        let allow = |path: &GuestPath| self.shelf.sources.admit(path) && allow(path);
        let candidates = self.rerank.as_ref().map_or(limit, |it| it.candidates.max(limit));
        let depth =
            if self.embeddings.is_some() { candidates.max(FUSED_RANKS) } else { candidates };

        let mut notices = Vec::new();
        let mut hits = self.shelf.database.read(|index| query.search(index, depth, &allow))?;
        if let Some(embeddings) = &self.embeddings {
            match embeddings.search(&self.shelf, text, depth, &allow).await? {
                Ok(near) => hits = hits::fuse([hits, near]),
                Err(notice) => notices.push(notice),
            }
        }
        hits.truncate(candidates);
        let mut passages = self.shorten(hits, &query)?;
        if let Some(rerank) = self.rerank.as_ref().filter(|_| !passages.is_empty()) {
            notices.extend(rerank.sort(text, &mut passages).await.err());
        }
        passages.truncate(limit);
        Ok(Found { passages, notice: (!notices.is_empty()).then(|| notices.join("; ")) })
    }

    fn shorten(&self, mut hits: Vec<Hit>, query: &Query) -> Result<Vec<Passage>> {
        for Hit { chunk, passage } in &mut hits {
            if passage.text.chars().count() > self.max_chars {
                let wanted = self.shelf.database.read(|index| query.matches(index, *chunk))?;
                passage.text = excerpt(&passage.text, &wanted, self.max_chars).to_owned();
            }
        }
        Ok(hits.into_iter().map(|hit| hit.passage).collect())
    }

    /// Each folder that holds indexed files which are allowed, with their number, by name.
    pub(crate) fn overview(&self, allow: Allow<'_>) -> Result<Vec<(GuestPath, usize)>> {
        self.shelf.database.read(|index| {
            let mut select = index.prepare("SELECT path FROM files WHERE problem IS NULL")?;
            let mut folders = BTreeMap::new();
            for path in select.query_map([], |row| row.get::<_, String>(0))? {
                let path = GuestPath::parse(&path?)?;
                if self.shelf.sources.admit(&path) && allow(&path) {
                    *folders.entry(path.parent().unwrap_or_default()).or_default() += 1;
                }
            }
            Ok(folders.into_iter().collect())
        })
    }

    /// The version and time of a file, if it is indexed.
    pub(crate) fn version(&self, path: &GuestPath) -> Result<Option<(String, Timestamp)>> {
        if !self.shelf.sources.admit(path) {
            return Ok(None);
        }
        self.shelf.database.read(|index| {
            let select = "SELECT version, modified FROM files WHERE path = ? AND problem IS NULL";
            let row = index.query_row(select, [path.as_str()], |row| row.try_into()).optional()?;
            Ok(row.map(|(version, modified)| (version, hits::time(modified))))
        })
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index").field("sources", &self.shelf.sources.roots).finish_non_exhaustive()
    }
}

/// Starts a transaction that waits for other writers, where a deferred one would fail.
fn write(connection: &mut Connection) -> rusqlite::Result<Transaction<'_>> {
    connection.transaction_with_behavior(TransactionBehavior::Immediate)
}

/// A bar on stderr, if that is a terminal. It goes when it is dropped.
fn progress(activity: &'static str, steps: usize) -> ProgressBar {
    match ProgressStyle::with_template("{msg} {bar:30} {pos}/{len} {eta}") {
        Ok(style) if steps >= MIN_SHOWN_STEPS => ProgressBar::new(steps as u64)
            .with_style(style)
            .with_message(activity)
            .with_finish(ProgressFinish::AndClear),
        _ => ProgressBar::hidden(),
    }
}
