//! The sections that set how runs behave.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use paddock_agent::run::Review;
use paddock_agent::{Limits, Shares};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use tracing::level_filters::LevelFilter;

/// `context:`
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ContextConfig {
    /// Less the reserve, the hard limit of every request.
    pub max_context_tokens: Option<u32>,
    /// What is kept free for the reply.
    pub reserve_output_tokens: Option<u32>,
    /// How much of the limit each layer may take.
    pub shares: Shares,
    /// What happens to a result that is too long.
    pub long_results: LongResults,
    /// Whether an answer must cite what the run saw.
    pub require_evidence: bool,
    /// A folder of few-shot examples, one to a Markdown file.
    pub examples_dir: Option<PathBuf>,
    /// The folder of skills, if not `skills/`.
    pub skills_dir: Option<PathBuf>,
    /// A file of instructions for the model.
    pub system_prompt: Option<PathBuf>,
    /// What is indexed, and how it is searched.
    #[serde(deserialize_with = "super::or_default")]
    pub rag: super::RagConfig,
}

/// `context.long_results`
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LongResults {
    /// It keeps its head and tail.
    #[default]
    Cut,
    /// The model is asked for a summary of it.
    #[serde(alias = "summarize")]
    Summarise,
}

/// `memory:`
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryConfig {
    /// Whether a conversation outlives the process.
    #[serde(rename = "type")]
    pub kind: MemoryKind,
    /// How many earlier turns of a session the model sees in full. Older ones are summarised.
    pub max_conversation_turns: usize,
}

impl Default for MemoryConfig {
    fn default() -> Self {
        Self { kind: MemoryKind::Sqlite, max_conversation_turns: 10 }
    }
}

/// `memory.type`
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum MemoryKind {
    /// In the workspace's store.
    Sqlite,
    /// A conversation ends with the process.
    InMemory,
}

/// `loop:`
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LoopConfig {
    /// Steps in a run.
    pub max_iterations: u32,
    /// Tokens in a run, sent and received.
    pub max_tokens: Option<u64>,
    /// The cost of a run, in the unit of the model's prices.
    pub max_cost: Option<f64>,
    /// The wall time of a run.
    pub max_seconds: Option<u64>,
    /// A run that passes this multiple of the usual tokens waits for a person. 0 turns that off.
    pub surge_factor: f64,
}

impl LoopConfig {
    /// As the loop takes them.
    pub fn limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.steps = self.max_iterations as usize;
        (limits.tokens, limits.cost) = (self.max_tokens, self.max_cost);
        limits.time = self.max_seconds.map(Duration::from_secs);
        limits.surge_factor = Some(self.surge_factor).filter(|factor| *factor > 0.0);
        limits
    }
}

impl Default for LoopConfig {
    fn default() -> Self {
        Self {
            max_iterations: 100,
            max_tokens: None,
            max_cost: None,
            max_seconds: None,
            surge_factor: 2.0,
        }
    }
}

/// `observability:`
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ObservabilityConfig {
    /// The least severe level that is logged.
    pub log_level: Option<LogLevel>,
    /// Where the JSON lines go.
    pub log_file: Option<PathBuf>,
}

/// `observability.log_level`, in either case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("examples" = ["OFF", "ERROR", "WARN", "INFO", "DEBUG", "TRACE"]))]
pub struct LogLevel(#[schemars(with = "String")] LevelFilter);

impl TryFrom<String> for LogLevel {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Ok(Self(match name.to_ascii_lowercase().as_str() {
            "off" => LevelFilter::OFF,
            "error" => LevelFilter::ERROR,
            "warn" | "warning" => LevelFilter::WARN,
            "info" => LevelFilter::INFO,
            "debug" => LevelFilter::DEBUG,
            "trace" => LevelFilter::TRACE,
            _ => Err(format!("`{name}` is no level; use OFF, ERROR, WARN, INFO, DEBUG or TRACE"))?,
        }))
    }
}

impl From<LogLevel> for LevelFilter {
    fn from(level: LogLevel) -> Self {
        level.0
    }
}

/// `on` or `off`. YAML 1.1 tools rewrite those as booleans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Switch {
    /// `on`
    #[default]
    #[serde(alias = "true")]
    On,
    /// `off`
    #[serde(alias = "false")]
    Off,
}

/// `approvals:`
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalsConfig {
    /// The operator's own program that answers asks.
    #[schemars(schema_with = "line_or_words")]
    pub command: Option<CommandLine>,
    /// How long that program may take.
    pub timeout_seconds: u64,
    /// How long an ask stays answerable.
    pub expire_seconds: u64,
    /// When changes to files are asked about.
    pub review: Review,
}

impl Default for ApprovalsConfig {
    fn default() -> Self {
        Self { command: None, timeout_seconds: 300, expire_seconds: 86_400, review: Review::Each }
    }
}

/// A program and its arguments, from a list or from words with spaces between. No shell reads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CommandLine {
    /// A path from the workspace, or a bare name to find on `PATH`.
    pub program: String,
    /// Passed as they are.
    pub args: Vec<String>,
}

impl CommandLine {
    fn from_words<E: Error>(words: impl IntoIterator<Item = String>) -> Result<Self, E> {
        let mut words = words.into_iter();
        let program = words.next().filter(|program| !program.is_empty());
        let program = program.ok_or_else(|| E::custom("the command names no program"))?;
        Ok(Self { program, args: words.collect() })
    }
}

impl<'de> Deserialize<'de> for CommandLine {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(CommandVisitor)
    }
}

fn line_or_words(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": ["string", "array"], "items": { "type": "string" } })
}

struct CommandVisitor;

impl<'de> Visitor<'de> for CommandVisitor {
    type Value = CommandLine;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a program, or a list of a program and its arguments")
    }

    fn visit_str<E: Error>(self, line: &str) -> Result<CommandLine, E> {
        if let Some(special) = line.chars().find(|c| "\"'`$|&;<>".contains(*c)) {
            return Err(E::custom(format!(
                "no shell reads the command, so {special:?} would mean nothing; \
                 write a list, such as [\"sh\", \"-c\", \"...\"]"
            )));
        }
        CommandLine::from_words(line.split_whitespace().map(str::to_owned))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, words: A) -> Result<CommandLine, A::Error> {
        CommandLine::from_words(Vec::deserialize(SeqAccessDeserializer::new(words))?)
    }
}

/// `mcp:`
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpConfig {
    /// Each call starts as if private data had been read.
    pub assume_private: bool,
    /// Each call starts as if untrusted text had been seen.
    pub assume_untrusted: bool,
}

impl Default for McpConfig {
    fn default() -> Self {
        Self { assume_private: true, assume_untrusted: true }
    }
}
