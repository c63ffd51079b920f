//! Writing one's own plugin: its sources live in `plugins/NAME/`, beside `plugins/NAME.wasm`.

mod build;
mod new;
mod template;
mod toolchain;

use std::path::Path;

use serde::Serialize;

pub(crate) use build::{BuildArgs, build};
pub(crate) use new::{NewArgs, new};

/// A language that has a template and a toolchain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Language {
    /// Built with cargo
    Rust,
    /// Built with componentize-py
    #[value(alias = "py")]
    Python,
    /// JavaScript or TypeScript, built with jco
    #[value(alias = "javascript", alias = "ts", alias = "typescript")]
    Js,
    /// A command-line program, built with go
    #[value(alias = "golang")]
    Go,
}

impl Language {
    const ALL: [Self; 4] = [Self::Rust, Self::Python, Self::Js, Self::Go];

    /// The file that holds the tools.
    fn entry(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "app.py",
            Self::Js => "plugin.ts",
            Self::Go => "main.go",
        }
    }

    /// The language of the sources in `folder`, if there are any.
    fn of(folder: &Path) -> Option<Self> {
        Self::ALL.into_iter().find(|language| folder.join(language.entry()).is_file())
    }
}

#[cfg(test)]
mod tests {
    use paddock_harness::workspace::PLUGIN_ENTRY_POINTS;

    use super::Language;

    #[test]
    fn the_sources_of_every_language_are_protected_from_plugins() {
        assert_eq!(Language::ALL.map(Language::entry), PLUGIN_ENTRY_POINTS);
    }
}
