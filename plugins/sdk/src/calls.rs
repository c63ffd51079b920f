//! Calls to the other tools of the run, as far as the plugin's `calls` grant names them.
//!
//! ```no_run
//! use paddock_sdk::calls;
//! use serde_json::json;
//!
//! let product = calls::call("calculate", &json!({ "expression": "6*7" }))?;
//! # Ok::<(), paddock_sdk::Error>(())
//! ```
//!
//! Each call is validated, judged and asked about like the model's own. It runs with its own
//! plugin's grants, and does not see what the caller has written so far.
//!
//! If a call has to wait for a person, the caller is stopped and later starts again. The calls that
//! had ended are then answered from the record, so make the same ones in the same order.

use serde::Serialize;

use crate::commands::paddock::commands::calls as host;

pub use host::Tool;

/// The tools that this call may use. There are none outside Paddock.
pub fn tools() -> Vec<Tool> {
    if cfg!(not(target_family = "wasm")) {
        return Vec::new();
    }
    host::tools()
}

/// Calls a tool and returns what a model would read. `arguments` must serialize to a JSON object
/// of at most 1 MiB.
///
/// It fails when the call is refused or the tool fails, and always outside Paddock.
pub fn call(name: &str, arguments: &impl Serialize) -> Result<String, String> {
    let arguments = serde_json::to_string(arguments)
        .map_err(|error| format!("the arguments for {name} are not JSON: {error}"))?;
    call_json(name, &arguments)
}

/// Like [`call`], for arguments that are JSON text already.
pub fn call_json(name: &str, arguments: &str) -> Result<String, String> {
    if cfg!(not(target_family = "wasm")) {
        return Err(format!("a plugin can call {name} only inside Paddock"));
    }
    host::call(name, arguments)
}
