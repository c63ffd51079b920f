//! Short hashes, for names that must change with some content.

use sha2::{Digest, Sha256};

/// Twelve hex digits of the SHA-256.
pub(crate) fn short_digest(content: &[u8]) -> String {
    hex::encode(&Sha256::digest(content)[..6])
}
