//! Paddock's agent loop, context builder and model clients. It knows nothing of wasmtime.

pub mod model;
pub mod tool;
