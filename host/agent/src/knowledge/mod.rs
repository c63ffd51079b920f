//! Finding the parts of documents that bear on a question. Nothing here knows where they are kept.

mod terms;

use jiff::Timestamp;
use paddock_policy::GuestPath;
use serde::{Deserialize, Serialize};

pub use self::terms::terms;

/// A part of a file that a search found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The file.
    pub path: GuestPath,
    /// The headings above the text, outermost first, as in `Plans > June`. It may be empty.
    pub heading: String,
    /// The file's own words, in one piece, with `\n` for line ends.
    pub text: String,
    /// A short hash of the file's content.
    pub version: String,
    /// When the file was last written.
    pub modified: Timestamp,
    /// Higher is better. Scores compare only within one search.
    pub score: f64,
}
