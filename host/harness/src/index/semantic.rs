//! Searching by meaning. A model that fails costs a notice, never the search.

use std::time::{Duration, Instant};

use anyhow::Result;
use paddock_agent::knowledge::{Embedder, Passage, Places, RerankConfig, Reranker, Unavailable};
use parking_lot::Mutex;
use rusqlite::Connection;

use super::hits::{self, Hit};
use super::{Allow, Corpus, vectors};

const TEXTS_PER_REQUEST: usize = 32;
/// How long a model that failed is left alone, so that not every step of a run waits for it.
const BACKOFF: Duration = Duration::from_secs(60);
const RESIZED: &str = "the model's vectors have changed in size; run `paddock index --rebuild`";

/// What was asked for, or a notice that says why it was left out.
pub(super) type OrNotice<T> = Result<T, String>;

/// `context.rag.embeddings` at work.
pub(super) struct Embeddings {
    embedder: Embedder,
    model: String,
    health: Health,
    /// Each step of a run asks the same question.
    last: Mutex<Option<(String, Vec<f32>)>>,
}

impl Embeddings {
    pub(super) fn new(embedder: Embedder) -> Self {
        let health = Health::new("the search goes by words alone, as embeddings failed");
        Self { model: embedder.identity(), embedder, health, last: Mutex::default() }
    }

    /// Gives a vector to each chunk that has none.
    pub(super) async fn catch_up(&self, corpus: &Corpus) -> Result<OrNotice<()>> {
        let missing = || corpus.database.read(|index| vectors::missing(index, &self.model));
        let missing = corpus.off_thread(missing).await?;
        let mut bar = None;
        for batch in missing.chunks(TEXTS_PER_REQUEST) {
            let mut chunks = corpus
                .off_thread(|| corpus.database.read(|index| vectors::pending(index, batch)))
                .await?;
            chunks.retain(|chunk| corpus.sources.admit(&chunk.path));
            if chunks.is_empty() {
                continue;
            }
            let texts: Vec<_> = chunks.iter().map(|it| titled(&it.heading, &it.text)).collect();
            let embedding = self.embedder.passages(&texts);
            let vectors = match self
                .health
                .attempt(corpus, self.embedder.pending_download(), embedding)
                .await
            {
                Ok(vectors) => vectors,
                Err(notice) => return Ok(Err(notice)),
            };
            let store = || match corpus.database.connect()? {
                Some(mut connection) => {
                    vectors::store(&mut connection, &self.model, &chunks, vectors)
                }
                None => Ok(()),
            };
            corpus.off_thread(store).await?;
            bar.get_or_insert_with(|| corpus.reporter.begin("Embedding", Some(missing.len())))
                .advance(batch.len());
        }
        Ok(Ok(()))
    }

    /// The `limit` chunks that lie nearest to `query`.
    pub(super) async fn search(
        &self,
        corpus: &Corpus,
        query: &str,
        limit: usize,
        allow: Allow<'_>,
    ) -> Result<OrNotice<Vec<Hit>>> {
        let known = self.last.lock().clone().filter(|(last, _)| last == query);
        let embedding = async {
            match known {
                Some((_, vector)) => Ok(vector),
                None => self.embedder.query(query).await,
            }
        };
        let vector =
            match self.health.attempt(corpus, self.embedder.pending_download(), embedding).await {
                Ok(vector) => vector,
                Err(notice) => return Ok(Err(notice)),
            };
        let mut resized = false;
        let nearest = |index: &Connection| {
            let ranking = vectors::rank(index, &self.model, &vector)?;
            resized = ranking.is_none();
            hits::best(index, ranking.unwrap_or_default(), limit, allow)
        };
        let hits = corpus.off_thread(|| corpus.database.read(nearest)).await?;
        *self.last.lock() = Some((query.to_owned(), vector));
        Ok(if resized { Err(self.health.notice(RESIZED)) } else { Ok(hits) })
    }
}

/// `context.rag.rerank` at work.
pub(super) struct Rerank {
    reranker: Reranker,
    pub candidates: usize,
    health: Health,
    last: Mutex<Option<(Question, Vec<f64>)>>,
}

/// A query, and the texts that were read beside it.
type Question = (String, Vec<String>);

impl Rerank {
    pub(super) fn new(config: &RerankConfig, places: &Places) -> Self {
        let (reranker, health) =
            (Reranker::new(config, places), Health::new("nothing is reranked"));
        Self { reranker, candidates: config.candidates, health, last: Mutex::default() }
    }

    /// Scores `passages` anew, and puts the best first.
    pub(super) async fn sort(
        &self,
        corpus: &Corpus,
        query: &str,
        passages: &mut [Passage],
    ) -> OrNotice<()> {
        let texts: Vec<_> = passages.iter().map(|it| titled(&it.heading, &it.text)).collect();
        let question = (query.to_owned(), texts.clone());
        let known = self.last.lock().clone().filter(|(last, _)| *last == question);
        let scores = match known {
            Some((_, scores)) => scores,
            None => {
                let scoring = self.reranker.scores(query, texts);
                self.health.attempt(corpus, self.reranker.pending_download(), scoring).await?
            }
        };
        passages.iter_mut().zip(&scores).for_each(|(passage, score)| passage.score = *score);
        passages.sort_by(|a, b| b.score.total_cmp(&a.score));
        *self.last.lock() = Some((question, scores));
        Ok(())
    }
}

/// Remembers a model's last failure.
struct Health {
    consequence: &'static str,
    failure: Mutex<Option<(Instant, String)>>,
}

impl Health {
    fn new(consequence: &'static str) -> Self {
        Self { consequence, failure: Mutex::default() }
    }

    /// Does `work` unless the model failed a moment ago. `download` names what that must fetch first.
    async fn attempt<T>(
        &self,
        corpus: &Corpus,
        download: Option<&str>,
        work: impl Future<Output = Result<T, Unavailable>>,
    ) -> OrNotice<T> {
        let failure = self.failure.lock().clone();
        if let Some((_, notice)) = failure.filter(|(when, _)| when.elapsed() < BACKOFF) {
            return Err(notice);
        }
        let _progress =
            download.map(|name| corpus.reporter.begin(&format!("Downloading {name}"), None));
        work.await.map_err(|cause| {
            let notice = self.notice(&cause.to_string());
            *self.failure.lock() = Some((Instant::now(), notice.clone()));
            notice
        })
    }

    fn notice(&self, cause: &str) -> String {
        format!("{}: {cause}", self.consequence)
    }
}

fn titled(heading: &str, text: &str) -> String {
    format!("{heading}\n{text}").trim_start().to_owned()
}
