//! What a property is tried on.

use std::fmt;

use bolero::{Driver, TypeGenerator};

/// All the bytes that bolero has, unchanged. It shrinks a generated value, but not a plain slice.
pub(crate) struct Input(pub Vec<u8>);

impl TypeGenerator for Input {
    fn generate<D: Driver>(driver: &mut D) -> Option<Self> {
        driver.gen_from_bytes(|| (0, None), |bytes| Some((bytes.len(), Self(bytes.to_vec()))))
    }
}

/// As a Rust literal, to paste among the seeds.
impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match str::from_utf8(&self.0) {
            Ok(text) => write!(f, "{text:?}"),
            Err(_) => write!(f, "b\"{}\"", self.0.escape_ascii()),
        }
    }
}
