//! The files of a new plugin.
//!
//! No manifest under `templates/` is called `Cargo.toml`, because `cargo package` would leave its
//! folder out.

use super::Language;

/// A path in the plugin's folder, and what goes there.
type File = (&'static str, &'static str);

const WIT: &str = include_str!("../../templates/plugin.wit");

const RUST: &[File] = &[
    (".gitignore", "/target\n"),
    ("Cargo.toml", include_str!("../../templates/rust/manifest.toml")),
    ("src/lib.rs", include_str!("../../templates/rust/lib.rs")),
    ("paddock-sdk/Cargo.toml", include_str!("../../templates/sdk/manifest.toml")),
    ("paddock-sdk/macros/Cargo.toml", include_str!("../../templates/sdk/macros.toml")),
    ("paddock-sdk/macros/src/lib.rs", include_str!("../../templates/sdk/macros.rs")),
    ("paddock-sdk/src/calls.rs", include_str!("../../templates/sdk/src/calls.rs")),
    ("paddock-sdk/src/commands.rs", include_str!("../../templates/sdk/src/commands.rs")),
    ("paddock-sdk/src/documents.rs", include_str!("../../templates/sdk/src/documents.rs")),
    ("paddock-sdk/src/exec.rs", include_str!("../../templates/sdk/src/exec.rs")),
    ("paddock-sdk/src/http.rs", include_str!("../../templates/sdk/src/http.rs")),
    ("paddock-sdk/src/lib.rs", include_str!("../../templates/sdk/src/lib.rs")),
    ("paddock-sdk/src/plugin.rs", include_str!("../../templates/sdk/src/plugin.rs")),
    ("paddock-sdk/src/schema.rs", include_str!("../../templates/sdk/src/schema.rs")),
    ("paddock-sdk/src/tool.rs", include_str!("../../templates/sdk/src/tool.rs")),
    ("paddock-sdk/wit/commands/commands.wit", include_str!("../../templates/commands.wit")),
    ("paddock-sdk/wit/documents/documents.wit", include_str!("../../templates/documents.wit")),
    ("paddock-sdk/wit/plugin.wit", WIT),
];

const PYTHON: &[File] = &[
    (".gitignore", "/.venv\n__pycache__\n"),
    ("app.py", include_str!("../../templates/python/app.py")),
    ("paddock.py", include_str!("../../templates/python/paddock.py")),
    ("paddock_http.py", include_str!("../../templates/python/paddock_http.py")),
    ("pyproject.toml", include_str!("../../templates/python/pyproject.toml")),
    ("wit/deps/paddock.wit", WIT),
    ("wit/wasi.wit", include_str!("../../templates/python/wasi.wit")),
    ("wit/world.wit", include_str!("../../templates/python/world.wit")),
];

const JS: &[File] = &[
    (".gitignore", "/node_modules\n"),
    ("host.d.ts", include_str!("../../templates/js/host.d.ts")),
    ("paddock.ts", include_str!("../../templates/js/paddock.ts")),
    ("plugin.ts", include_str!("../../templates/js/plugin.ts")),
    ("rolldown.config.mjs", include_str!("../../templates/js/rolldown.config.mjs")),
    ("tsconfig.json", include_str!("../../templates/js/tsconfig.json")),
    ("wit/deps/paddock.wit", WIT),
    ("wit/deps/wasi-cli.wit", include_str!("../../templates/js/wasi-cli.wit")),
    ("wit/world.wit", include_str!("../../templates/js/world.wit")),
];

const GO: &[File] = &[
    ("go.mod", include_str!("../../templates/go/go.mod")),
    ("main.go", include_str!("../../templates/go/main.go")),
];

/// What the names of a new plugin's tools begin with, so that two new plugins do not clash.
pub(super) fn tool_prefix(name: &str) -> String {
    name.to_ascii_lowercase().replace('-', "_")
}

/// The files of a plugin called `name`.
pub(super) fn render(language: Language, name: &str) -> Vec<(&'static str, String)> {
    let files = match language {
        Language::Rust => RUST,
        Language::Python => PYTHON,
        Language::Js => JS,
        Language::Go => GO,
    };
    // The stand-ins are valid names, so that the templates can be linted as they are.
    let fill =
        |text: &str| text.replace("my_plugin", &tool_prefix(name)).replace("my-plugin", name);
    files.iter().map(|&(path, text)| (path, fill(text))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_module_of_the_sdk_is_embedded() {
        let sources = concat!(env!("CARGO_MANIFEST_DIR"), "/templates/sdk/src");
        for entry in std::fs::read_dir(sources).unwrap() {
            let path = format!("paddock-sdk/src/{}", entry.unwrap().file_name().display());
            assert!(RUST.iter().any(|(embedded, _)| *embedded == path), "{path}");
        }
    }
}
