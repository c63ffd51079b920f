//! A guest's only way out: `wasi:http`, one judged request at a time.

mod reply;

pub use reply::{Response, SendError};
