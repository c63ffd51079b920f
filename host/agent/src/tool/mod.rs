//! Tools as a model sees them.

mod bounds;
mod effort;
mod mismatch;
mod normalize;
mod schema;
mod signature;
#[cfg(test)]
mod tests;

pub use mismatch::Mismatch;
pub use normalize::mend_name;
pub use signature::{Signature, SignatureError};
