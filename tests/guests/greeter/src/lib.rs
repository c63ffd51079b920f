//! The smallest plugin. `greeter_v2` is its next version.

use paddock_sdk::{plugin, tool};

plugin! { tools: [greet] }

/// Greets someone.
#[tool(read_only)]
fn greet(name: String) -> String {
    format!("Hello, {name}!")
}
