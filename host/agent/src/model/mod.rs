//! Talking to models.

mod conversation;

pub use conversation::{
    Arguments, Echo, Prompt, Reply, Stop, ToolCall, ToolResult, ToolSpec, Turn, Usage,
};
