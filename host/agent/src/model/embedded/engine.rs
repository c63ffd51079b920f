//! Asks the embedded model, on a thread of its own.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use paddock_inference::{Chat, Completion, Engine, Error, Message};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{Mutex, mpsc};
use tokio::time::timeout;

use super::weights::Weights;
use super::{Preparation, WINDOW, Watcher};
use crate::model::codec::OnText;
use crate::model::json::spaced;
use crate::model::server::Env;
use crate::model::{CacheUsage, ModelConfig, ModelError, Next, Reply, SetupError, Stop, Usage};
use crate::prompts::say;

/// An engine, once it is loaded. Requests queue for it, since one keeps every core busy.
type Slot = Arc<Mutex<Option<Engine>>>;

/// The engine of each file. All agents of a process share its weights and its KV cache.
static ENGINES: Mutex<BTreeMap<PathBuf, Slot>> = Mutex::const_new(BTreeMap::new());

pub(in crate::model) struct Embedded {
    name: String,
    weights: Weights,
    window: usize,
    idle: Duration,
    watcher: Watcher,
}

impl fmt::Debug for Embedded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.weights.fmt(f)
    }
}

/// What the engine's thread reports.
enum Report {
    Text(String),
    Ended(Result<Completion, Error>),
}

impl Embedded {
    /// Reads no weights and makes no connection.
    pub(in crate::model) fn new(
        name: &str,
        config: &ModelConfig,
        root: &Path,
        env: Env<'_>,
        idle: Duration,
    ) -> Result<Self, SetupError> {
        read_chat(&config.extra_body.clone().into()).map_err(|error| {
            SetupError::setting("extra_body", format!("does not suit the embedded model: {error}"))
        })?;
        Ok(Self {
            name: name.to_owned(),
            weights: Weights::find(name, root, env)?,
            window: config.context_window.unwrap_or(WINDOW) as usize,
            idle,
            watcher: Arc::new(|_| {}),
        })
    }

    pub(in crate::model) fn watch(&mut self, watcher: Watcher) {
        self.watcher = watcher;
    }

    pub(in crate::model) async fn prepare(&self) -> Result<(), ModelError> {
        let model = &self.name;
        let tell = |stage, done, total| (self.watcher)(Preparation { model, stage, done, total });
        self.weights.prepare(&tell).await.map_err(|problem| self.unusable(problem))
    }

    /// Dropping the future stops the engine at its next token, or batch of the prompt.
    pub(in crate::model) async fn ask(
        &self,
        body: &Value,
        on_text: OnText<'_>,
    ) -> Result<Reply, ModelError> {
        self.prepare().await?;
        let mut reports = self.start(read_chat(body).map_err(|it| self.unusable(it))?).await?;
        loop {
            match timeout(self.idle, reports.recv()).await.map_err(|_| self.silent())? {
                Some(Report::Text(text)) => on_text(&text),
                Some(Report::Ended(result)) => {
                    return result.map(reply).map_err(|it| self.error(it));
                }
                None => return Err(self.unusable("its engine crashed on it")),
            }
        }
    }

    /// The thread is not one of the runtime's, so that the process can end while a model loads.
    async fn start(&self, chat: Chat) -> Result<mpsc::UnboundedReceiver<Report>, ModelError> {
        let (file, window) = (self.weights.file.clone(), self.window);
        let slot = Arc::clone(ENGINES.lock().await.entry(file.clone()).or_default());
        let mut slot = slot.lock_owned().await;
        let (sender, reports) = mpsc::unbounded_channel();
        let work = move || {
            let mut on_text = |text: &str| {
                let heard = if text.is_empty() {
                    !sender.is_closed()
                } else {
                    sender.send(Report::Text(text.into())).is_ok()
                };
                if heard { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            };
            let result =
                slot.take().map_or_else(|| Engine::open(&file), Ok).and_then(|mut engine| {
                    let chat = if engine.takes_tools() { chat } else { with_tools_in_system(chat) };
                    let result = engine.reply(&chat, window, &mut on_text);
                    *slot = Some(engine);
                    result
                });
            let _ = sender.send(Report::Ended(result));
        };
        let thread = std::thread::Builder::new().name("model".into());
        thread.spawn(work).map(|_| reports).map_err(|cause| self.unusable(cause))
    }

    fn error(&self, error: Error) -> ModelError {
        match error {
            Error::TooLong { .. } => ModelError::new(
                Next::Shrink,
                format!("{}: {error}. Raise `model.context_window`.", self.name),
            ),
            _ if self.weights.is_cached() => self.unusable(format!(
                "{error}. If {} is damaged, delete it to have it made again",
                self.weights.file.display()
            )),
            _ => self.unusable(error),
        }
    }

    /// Another attempt goes on from the part of the prompt that was read.
    fn silent(&self) -> ModelError {
        let (name, seconds) = (&self.name, self.idle.as_secs_f64());
        let cure = "If it is only slow, raise `idle_timeout_seconds`";
        ModelError::new(Next::Retry, format!("{name} was silent for {seconds} s. {cure}."))
    }

    fn unusable(&self, problem: impl fmt::Display) -> ModelError {
        ModelError::new(Next::GiveUp, format!("the model {} cannot be used: {problem}.", self.name))
    }
}

fn read_chat(body: &Value) -> serde_json::Result<Chat> {
    let fields = body.as_object().into_iter().flatten();
    let fields = fields.filter(|(key, value)| *key != "model" && !value.is_null());
    Chat::deserialize(fields.map(|(key, value)| (key.clone(), value.clone())).collect::<Value>())
}

/// For a chat template that would ignore the tools.
fn with_tools_in_system(mut chat: Chat) -> Chat {
    if !chat.tools.is_empty() {
        let tools: Vec<_> = chat.tools.drain(..).map(|tool| spaced(&tool)).collect();
        let content = say!("embedded/tools", tools = tools.join("\n"));
        match chat.messages.first_mut() {
            Some(first) if first.role == "system" => first.content += &format!("\n\n{content}"),
            _ => chat.messages.insert(0, Message { role: "system".into(), content }),
        }
        let results = chat.messages.iter_mut().filter(|message| message.role == "tool");
        results.for_each(|message| message.role = "user".into());
    }
    chat
}

fn reply(completion: Completion) -> Reply {
    let Completion { text, cut, prompt_tokens, cached_tokens, reply_tokens, .. } = completion;
    Reply {
        text,
        stop: if cut { Stop::Cut } else { Stop::Complete },
        usage: Some(Usage { input: prompt_tokens as u64, output: reply_tokens as u64 }),
        cache: CacheUsage { read: cached_tokens as u64, written: 0 },
        ..Reply::default()
    }
}
