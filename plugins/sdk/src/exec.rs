//! Native programs, as far as the plugin's `exec` grant names them. They run confined.
//!
//! ```no_run
//! use paddock_sdk::exec::{self, Command};
//!
//! let output = exec::run(&Command::new(["cargo", "test"]))?;
//! if output.status != 0 {
//!     println!("{}", String::from_utf8_lossy(&output.stderr));
//! }
//! # Ok::<(), paddock_sdk::Error>(())
//! ```

use crate::commands::paddock::commands::exec as host;

pub use host::{Command, Output};

impl Command {
    /// A command that starts in the plugin's `/`, with no input and no added variables. `argv` is
    /// the program as the grant spells it, then its arguments.
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            argv: argv.into_iter().map(Into::into).collect(),
            folder: "/".to_owned(),
            env: Vec::new(),
            stdin: Vec::new(),
        }
    }
}

/// Each entry of the grant: a name or an absolute path, then any fixed first arguments. There are
/// none outside Paddock.
pub fn programs() -> Vec<Vec<String>> {
    if cfg!(not(target_family = "wasm")) {
        return Vec::new();
    }
    host::programs()
}

/// The absolute path at which programs find the plugin's `/`. It is `None` without the grant, and
/// outside Paddock.
pub fn root() -> Option<String> {
    if cfg!(not(target_family = "wasm")) {
        return None;
    }
    host::root()
}

/// Runs a program to its end. It sees the files as the plugin has left them so far, and the plugin
/// then sees what it wrote.
///
/// It fails when the program does not start, and always outside Paddock. A program that starts and
/// then fails gives an [`Output`] with its status.
pub fn run(command: &Command) -> Result<Output, String> {
    if cfg!(not(target_family = "wasm")) {
        return Err("a plugin can run a program only inside Paddock".to_owned());
    }
    host::run(command)
}
