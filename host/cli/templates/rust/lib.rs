//! Your tools. After a change, run `paddock plugin build my-plugin`.
//!
//! The model reads each tool's doc comments. `paddock_sdk::http` sends requests.

use paddock_sdk::{plugin, tool};

/// Greets someone by name.
#[tool(read_only)]
fn my_plugin_greet(
    /// Who to greet
    name: String,
) -> String {
    format!("Hello, {name}!")
}

/// Reads a text file.
#[tool(read_only)]
fn my_plugin_read(
    /// The file, such as notes/a.md
    path: String,
) -> std::io::Result<String> {
    std::fs::read_to_string(path)
}

plugin! {
    tools: [my_plugin_greet, my_plugin_read],
    // This only asks. Access is granted in paddock.yaml.
    wants: [read("notes/**")],
}
