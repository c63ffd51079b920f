//! From a conversation to the model's reply.

use std::ops::ControlFlow;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::error::{Context, Error, Result, require};
use crate::gguf::{self, Gguf};
use crate::prefix_cache::PrefixCache;
use crate::sampler::Sampler;
use crate::template::{CHATML, Message, Template};
use crate::transformer::{KvCache, Transformer};
use crate::vocabulary::Vocabulary;

/// The tokens of a prompt that are read at once. A request can stop between two batches.
const BATCH: usize = 32;

/// A request. It reads from JSON, with the names of OpenAI's Chat Completions API.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Chat {
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// For the chat template to describe, if it [takes tools](Engine::takes_tools).
    pub tools: Vec<Value>,
    /// At 0, or without one, the likeliest token is always taken.
    pub temperature: Option<f64>,
    /// Samples only from the likeliest tokens whose probabilities add up to this.
    pub top_p: Option<f64>,
    /// Makes sampling repeatable.
    pub seed: Option<u64>,
    /// The longest reply.
    pub max_tokens: Option<usize>,
    /// More variables for the chat template. `enable_thinking` is false unless it is set here.
    pub chat_template_kwargs: Map<String, Value>,
}

/// A reply.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Completion {
    /// What the model wrote.
    pub text: String,
    /// Whether `max_tokens` or the window ended it.
    pub cut: bool,
    /// The length of the prompt.
    pub prompt_tokens: usize,
    /// How many of those were in the KV cache, and so were not read again.
    pub cached_tokens: usize,
    /// The length of the reply.
    pub reply_tokens: usize,
}

/// A loaded model, and what it remembers of recent prompts.
pub struct Engine {
    transformer: Transformer,
    vocabulary: Vocabulary,
    template: Template,
    /// The texts of the tokens that a template may name, such as `bos_token`.
    named_tokens: Map<String, Value>,
    caches: PrefixCache,
}

impl Engine {
    /// Loads the model in the GGUF file at `path`.
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = Gguf::open(path)?;
        let transformer = Transformer::load(&mut file)?;
        let vocabulary = Vocabulary::load(&mut file)?;
        let has = |token: &str| vocabulary.tokenizer.token_to_id(token).is_some();
        let source = file.text(gguf::CHAT_TEMPLATE);
        require(source.is_some() || has("<|im_start|>"), || {
            "it has no chat template; use a model that was tuned to follow instructions".to_owned()
        })?;
        let text = |key: &str| vocabulary.tokenizer.id_to_token(file.number(key)? as u32);
        let named_tokens = Map::from_iter([
            ("bos_token".to_owned(), text(gguf::BOS).unwrap_or_default().into()),
            ("eos_token".to_owned(), text(gguf::EOS).unwrap_or_default().into()),
            ("can_think".to_owned(), has("<think>").into()),
        ]);
        let template = Template::new(source.unwrap_or(CHATML))?;
        Ok(Self { transformer, vocabulary, template, named_tokens, caches: PrefixCache::default() })
    }

    /// Whether the chat template describes [`Chat::tools`]. If not, a message has to.
    pub fn takes_tools(&self) -> bool {
        self.template.takes_tools
    }

    /// Answers `chat`. The KV caches of all conversations together keep to `window` tokens.
    ///
    /// `on_text` gets each piece of the reply, and an empty one for each batch of the prompt. If it
    /// breaks, the result is [`Error::Stopped`], and what was read so far stays in the cache.
    pub fn reply(
        &mut self,
        chat: &Chat,
        window: usize,
        on_text: &mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Completion> {
        let prompt = self.vocabulary.encode(&self.prompt(chat)?)?;
        let (tokens, window) = (prompt.len(), window.min(self.transformer.window));
        require(tokens > 0, || "its chat template gave an empty prompt".to_owned())?;
        if tokens >= window {
            return Err(Error::TooLong { tokens, window });
        }
        let room = chat.max_tokens.unwrap_or(usize::MAX).min(window - tokens);
        // The last token is always read, since the reply starts from the state after it.
        let known = self.caches.take(&prompt[..tokens - 1], window - tokens - room);
        let mut cache = known.unwrap_or_else(|| self.transformer.empty_cache());
        let completion = self.generate(chat, &prompt, room, &mut cache, on_text);
        if !matches!(completion, Err(Error::Unusable(_))) {
            self.caches.put(cache);
        }
        completion
    }

    /// The text that the model reads for `chat`.
    fn prompt(&self, chat: &Chat) -> Result<String> {
        let mut variables = self.named_tokens.clone();
        variables.insert("enable_thinking".into(), false.into());
        variables.extend(chat.chat_template_kwargs.clone());
        variables.insert("add_generation_prompt".into(), true.into());
        variables.insert("messages".into(), self.escaped(json!(chat.messages)));
        if !chat.tools.is_empty() {
            variables.insert("tools".into(), self.escaped(json!(chat.tools)));
        }
        self.template.render(&variables.into())
    }

    fn escaped(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.vocabulary.escape(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.escaped(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, value)| (self.vocabulary.escape(&key), self.escaped(value)))
                .collect(),
            other => other,
        }
    }

    fn generate(
        &self,
        chat: &Chat,
        prompt: &[u32],
        room: usize,
        cache: &mut KvCache,
        on_text: &mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Completion> {
        let mut tell = |text: &str| on_text(text).continue_value().ok_or(Error::Stopped);
        let (prompt_tokens, cached_tokens) = (prompt.len(), cache.tokens().len());
        let mut state = Vec::new();
        for batch in prompt[cached_tokens..].chunks(BATCH) {
            tell("")?;
            state = self.transformer.read(batch, cache).about("reading the prompt")?;
        }

        let seed = chat.seed.unwrap_or_else(rand::random);
        let mut sampler = Sampler::new(seed, chat.temperature, chat.top_p);
        let mut decoder = self.vocabulary.tokenizer.decode_stream(true);
        let mut completion = Completion { prompt_tokens, cached_tokens, ..Completion::default() };
        loop {
            let logits = self.transformer.logits(&state);
            let logits = logits.and_then(|it| it.to_vec1()).about("sampling")?;
            let token = sampler.sample(&logits).about("sampling")?;
            completion.reply_tokens += 1;
            if self.vocabulary.stops.contains(&token) {
                return Ok(completion);
            }
            let piece = decoder.step(token).about("decoding")?.unwrap_or_default();
            tell(&piece)?;
            completion.text += &piece;
            if completion.reply_tokens >= room {
                return Ok(Completion { cut: true, ..completion });
            }
            state = self.transformer.read(&[token], cache).about("writing the reply")?;
        }
    }
}
