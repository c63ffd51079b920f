//! Runs an authorized call of an MCP server's tool.

mod attendant;
mod local;
mod remote;

pub(super) use self::local::call as call_local;
pub(super) use self::remote::execute as execute_remote;
