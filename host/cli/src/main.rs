//! An LLM agent harness whose tools run in a WebAssembly sandbox.
fn main() {}
