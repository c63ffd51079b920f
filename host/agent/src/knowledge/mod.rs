//! Finding the parts of documents that bear on a question. Nothing here knows where they are kept.

mod chunk;
mod excerpt;
mod inline_data;
mod neural;
mod outline;
mod terms;
#[cfg(test)]
mod tests;

use jiff::Timestamp;
use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};

pub use self::chunk::{Chunk, Format, chunks};
pub use self::excerpt::excerpt;
pub use self::neural::{Embedder, EmbeddingsConfig, Places, RerankConfig, Reranker, Unavailable};
pub use self::terms::{query_terms, terms};

/// A part of a file that a search found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The file.
    pub path: GuestPath,
    /// The headings above the text, outermost first, as in `Plans > June`. It may be empty.
    pub heading: String,
    /// The file's own words, in one piece, with `\n` for line ends and without inline data.
    pub text: String,
    /// A short hash of the file's content.
    pub version: String,
    /// When the file was last written.
    pub modified: Timestamp,
    /// Higher is better. Scores compare only within one search.
    pub score: f64,
}

impl Passage {
    /// Whether both are the same words of the same file, in whichever version of it.
    pub(crate) fn says_the_same_as(&self, other: &Self) -> bool {
        self.path == other.path && self.text == other.text
    }
}

/// The [`Passage::version`] of a file with this content.
pub fn version(content: &[u8]) -> String {
    crate::digest::short_digest(content)
}
