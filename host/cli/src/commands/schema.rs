//! `paddock schema`

use paddock_harness::config;

use crate::exit::Exit;
use crate::output;

/// Prints the config's JSON Schema. It reads no workspace.
pub(crate) fn run() -> Exit {
    output::print_json(&config::schema());
    Exit::Done
}
