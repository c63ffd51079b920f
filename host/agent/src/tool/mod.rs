//! Tools as a model sees them.

mod bounds;
mod effort;
mod mismatch;
mod normalize;
mod output;
mod quoted;
mod schema;
mod signature;
pub(crate) mod spec;
#[cfg(test)]
mod tests;
mod unquote;

pub use mismatch::Mismatch;
pub use normalize::normalize_name;
#[doc(hidden)]
pub use output::OutputSchema;
#[doc(hidden)]
pub use quoted::parse_quoted;
pub use signature::{Signature, SignatureError};
pub(crate) use unquote::unquote;

/// The former name of [`normalize_name`].
#[deprecated = "use `normalize_name`"]
pub fn mend_name(name: &str) -> String {
    normalize_name(name)
}
