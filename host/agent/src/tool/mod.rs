//! Tools as a model sees them.

mod bounds;
mod effort;
mod mend;
mod mismatch;
mod schema;
mod signature;
#[cfg(test)]
mod tests;

pub use mend::mend_name;
pub use mismatch::Mismatch;
pub use signature::{Signature, SignatureError};
