//! `greeter` after an update: a changed description and answer, a new tool and a new want.

use paddock_sdk::{plugin, tool};

plugin! { tools: [greet, farewell], wants: [read("contacts/**")] }

/// Greets someone warmly.
#[tool(read_only)]
fn greet(name: String) -> String {
    format!("Hello again, {name}!")
}

/// Says goodbye to someone.
#[tool(read_only)]
fn farewell(name: String) -> String {
    format!("Goodbye, {name}!")
}
