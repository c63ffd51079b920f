//! The start of a native program, as policy sees it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::syntax::quoted;

/// The start of a native program.
///
/// It is judged by [`Policy::decide_exec`](crate::Policy::decide_exec), since [`Action`](crate::Action)
/// was released without room for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exec {
    /// The program as a grant spells it, and then its arguments.
    pub argv: Vec<String>,
}

impl Exec {
    /// The start of `argv`.
    pub fn new(argv: Vec<String>) -> Self {
        Self { argv }
    }

    /// The program's name without any folder, so that a rule holds however a grant spells it.
    pub fn program(&self) -> &str {
        self.argv.first().and_then(|it| it.rsplit('/').next()).unwrap_or_default()
    }
}

impl fmt::Display for Exec {
    /// One line, with quotes around each word that needs them.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |word: &String| if is_plain(word) { word.clone() } else { quoted(word) };
        f.write_str(&self.argv.iter().map(shown).collect::<Vec<_>>().join(" "))
    }
}

/// Whether a shell would take `word` as it is.
pub(crate) fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-+./:=@,%".contains(c))
}
