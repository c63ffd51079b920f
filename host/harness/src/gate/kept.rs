//! What one run keeps of its MCP servers between calls. It ends when the run stops or waits.

use std::collections::HashMap;

use paddock_sandbox::mcp::{Connection, Process};
use parking_lot::Mutex;

/// By the server's name. A call takes its own out, and puts it back if it is still good.
#[derive(Default)]
pub(super) struct Kept {
    pub processes: Mutex<HashMap<String, Process>>,
    pub connections: Mutex<HashMap<String, Connection>>,
}
