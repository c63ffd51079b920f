//! The errors of setting a model up and of asking it.

use std::path::PathBuf;
use std::time::Duration;

/// The `model:` section cannot be used as it stands.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// Neither the config nor the environment names a model.
    #[error(
        "no model is set up. Pass `--model local` to run one on this machine (it downloads 6 GB, \
         once), or set OPENAI_API_KEY and OPENAI_MODEL, or ANTHROPIC_API_KEY and ANTHROPIC_MODEL, \
         or name one under `model:` in paddock.yaml, such as a local server's `base_url`"
    )]
    NoModel,
    /// The variable that should hold the key is unset or empty.
    #[error(
        "{server} needs an API key, and {variable} is not set: set it, or name another variable \
         in `api_key_env` (\"\" if the server needs no key). `--model local` needs neither"
    )]
    MissingKey {
        /// The variable's name.
        variable: String,
        /// The server's origin.
        server: String,
    },
    /// A setting is missing, out of range or at odds with another.
    #[error("`model.{key}` {problem}")]
    Setting {
        /// The setting's name.
        key: &'static str,
        /// What is wrong, and the cure.
        problem: String,
    },
    /// The script cannot be read or parsed.
    #[error("cannot use the script {}: {problem}", path.display())]
    Script {
        /// The file.
        path: PathBuf,
        /// What is wrong, and on which line.
        problem: String,
    },
    /// One of the fallbacks has the fault.
    #[error("in fallback {number}: {error}")]
    Fallback {
        /// Counted from 1.
        number: usize,
        /// What is wrong with that model.
        error: Box<SetupError>,
    },
}

impl SetupError {
    pub(super) fn setting(key: &'static str, problem: impl Into<String>) -> Self {
        Self::Setting { key, problem: problem.into() }
    }
}

/// One attempt failed. The message names the cause and the cure, and never holds the key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    pub(super) message: String,
    pub(super) next: Next,
    pub(super) retry_after: Option<Duration>,
    /// Whether the server refused a thinking block, so that the request may pass without them.
    pub(crate) refused_thinking: bool,
}

impl ModelError {
    pub(super) fn new(next: Next, message: String) -> Self {
        Self { message, next, retry_after: None, refused_thinking: false }
    }

    /// What to do about it.
    pub fn next(&self) -> Next {
        self.next
    }
}

/// What to do after a failed attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// The fault may pass: send the same request again.
    Retry,
    /// The request is too long for the model: send a shorter one.
    Shrink,
    /// This model will not answer.
    GiveUp,
}
