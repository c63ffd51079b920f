//! Tools as a model sees them.

mod bounds;
mod effort;
mod mismatch;
mod normalize;
mod schema;
mod signature;
pub(crate) mod spec;
#[cfg(test)]
mod tests;

pub use mismatch::Mismatch;
pub use normalize::normalize_name;
pub use signature::{Signature, SignatureError};

/// The former name of [`normalize_name`].
#[deprecated = "use `normalize_name`"]
pub fn mend_name(name: &str) -> String {
    normalize_name(name)
}
