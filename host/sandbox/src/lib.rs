//! Paddock's WebAssembly sandbox for untrusted tools.
