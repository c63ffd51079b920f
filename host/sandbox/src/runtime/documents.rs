//! The text of PDF, Word and Excel files, from a component that has no access at all.

use std::fmt;
use std::num::NonZero;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::thread::available_parallelism;

use async_trait::async_trait;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};
use tokio::task::JoinSet;

use super::code::Code;
use super::console::Console;
use super::extract::{Extract, ExtractError};
use super::job::Task;
use super::loader::Loader;
use super::session::Session;
use super::{Call, Clock, Failure, Isolation, KIB, MIB, Source, blocking, text};
use crate::NoAccess;

/// The most extractions at once, each of which may use `Options::extract_memory_mb`.
const MAX_EXTRACTIONS: usize = 4;

/// Runs [`Options::extractor`](super::Options::extractor), which is compiled when the first
/// document comes. Each document gets a fresh instance. Cheap to clone.
#[derive(Clone)]
pub struct Documents(Arc<Shared>);

struct Shared {
    loader: Arc<Loader>,
    code: OnceCell<Code>,
    /// A cap apart from that on calls, since the callers may hold every place under that one.
    running: Semaphore,
}

impl Documents {
    /// The size of the largest document: 50 MiB.
    pub const MAX_BYTES: usize = 50 * MIB;

    pub(super) fn new(loader: Arc<Loader>) -> Self {
        let cores = available_parallelism().map_or(1, NonZero::get);
        let running = Semaphore::new(cores.min(MAX_EXTRACTIONS));
        Self(Arc::new(Shared { loader, code: OnceCell::new(), running }))
    }

    /// The text of a whole file, as Markdown. Dropping the future ends the work.
    pub async fn text(&self, document: Vec<u8>) -> Result<String, ExtractError> {
        self.spawn(document, None).await
    }

    /// Extracts in a task of its own. A call is not polled while it queues after an approval, and
    /// would otherwise keep a place that the running calls wait for.
    async fn spawn(
        &self,
        document: Vec<u8>,
        caller: Option<Clock>,
    ) -> Result<String, ExtractError> {
        let shared = self.0.clone();
        // A set aborts its tasks when it is dropped.
        let mut task = JoinSet::new();
        task.spawn(async move { shared.extract(document, caller.as_ref()).await });
        let ended = task.join_next().await.ok_or_else(|| ExtractError::host("it did not start"))?;
        ended.map_err(ExtractError::host)?
    }
}

#[async_trait]
impl Extract for Documents {
    async fn text_for(&self, document: Vec<u8>, caller: Clock) -> Result<String, ExtractError> {
        // Time is free while a person is asked, and must not buy any number of extractions.
        caller.unpaused().await;
        self.spawn(document, Some(caller)).await
    }
}

impl Shared {
    async fn extract(
        &self,
        document: Vec<u8>,
        caller: Option<&Clock>,
    ) -> Result<String, ExtractError> {
        if document.len() > Documents::MAX_BYTES {
            let limit = Documents::MAX_BYTES / MIB;
            let problem =
                format!("it is larger than {limit} MiB, the limit for a document; split it");
            return Err(ExtractError::Unreadable(problem));
        }
        let options = &self.loader.options;
        let clock = Clock::new(options.extract_timeout);
        let mut call = Call::new("text", Value::Null, Arc::new(NoAccess), clock);
        call.limits.memory_mb = options.extract_memory_mb;
        let console = Console::new();

        let code = off_the_clock(caller, self.code.get_or_try_init(|| self.load())).await?;
        let open = Session::open_under(&self.running, code, call, &console, true);
        let mut session = off_the_clock(caller, open).await.map_err(explain)?;
        let answer = session.answer(&Task::Extract(document)).await.map_err(explain)?;
        answer.map_err(|problem| ExtractError::Unreadable(text::shorten(&problem, KIB)))
    }

    async fn load(&self) -> Result<Code, ExtractError> {
        let wasm = self.loader.options.extractor.ok_or_else(ExtractError::no_extractor)?;
        let source = blocking(move || Source::new(wasm)).await.map_err(ExtractError::host)?;
        self.loader.code(&source, Isolation::Inline).await.map_err(ExtractError::host)
    }
}

/// Holds the caller's clock still if `work` has to wait: for the compiler, or for its turn.
async fn off_the_clock<T>(caller: Option<&Clock>, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    if let Poll::Ready(done) = futures::poll!(&mut work) {
        return done;
    }
    let _paused = caller.map(Clock::pause_for_host);
    work.await
}

/// No plugin's setting lifts these limits, so the cures that a call is offered are left out.
fn explain(failure: Failure) -> ExtractError {
    const CURE: &str = "split it, or save it again in case it is damaged";
    ExtractError::Unreadable(match failure {
        Failure::Host(cause) => return ExtractError::Host(cause),
        Failure::Timeout(limit) => format!("it takes over {limit:?} to read; {CURE}"),
        Failure::OutOfMemory { limit_mb } => {
            format!("it takes over {limit_mb} MiB of memory to read; {CURE}")
        }
        crash => {
            tracing::debug!(%crash, "the extractor crashed");
            "it is damaged, or made in a way that crashes the parser; save it again from the \
             program that made it"
                .to_owned()
        }
    })
}

impl fmt::Debug for Documents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Documents").finish_non_exhaustive()
    }
}
