//! A plugin's bytes, before anything has parsed them.

use std::borrow::Cow;
use std::fmt;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::{LoadError, MAX_SOURCE_BYTES};

/// The content of a `.wasm` file and its digest. Cheap to clone.
#[derive(Clone)]
pub struct Source {
    bytes: Arc<Cow<'static, [u8]>>,
    digest: String,
}

impl Source {
    /// The size of the largest file that loads: 128 MiB.
    pub const MAX_BYTES: usize = MAX_SOURCE_BYTES;

    /// Checks only the size and the first bytes. The rest is parsed in the compiler's process.
    pub fn new(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self, LoadError> {
        let bytes = bytes.into();
        if bytes.len() > Self::MAX_BYTES {
            return Err(LoadError::TooLarge);
        }
        if !bytes.starts_with(b"\0asm") {
            return Err(LoadError::Invalid(diagnose(&bytes).to_owned()));
        }
        let digest = hex::encode(Sha256::digest(&bytes));
        Ok(Self { bytes: Arc::new(bytes), digest })
    }

    /// Reads a regular file.
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        let limit = Self::MAX_BYTES as u64;
        let metadata = fs::metadata(path).map_err(LoadError::Unreadable)?;
        if !metadata.is_file() {
            return Err(LoadError::Unreadable(io::Error::other("not a regular file")));
        }
        if metadata.len() > limit {
            return Err(LoadError::TooLarge);
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize);
        File::open(path)
            .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
            .map_err(LoadError::Unreadable)?;
        Self::new(bytes)
    }

    /// The SHA-256 of the bytes, in lower-case hex.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("digest", &self.digest).finish_non_exhaustive()
    }
}

/// Says what a file without the Wasm header seems to be.
fn diagnose(bytes: &[u8]) -> &'static str {
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start();
    if bytes.is_empty() {
        "it is empty; build or copy it again"
    } else if b"\0asm".starts_with(bytes) {
        "it is cut short; build or copy it again"
    } else if text.starts_with(b"(") || text.starts_with(b";;") {
        "it is WebAssembly text, not a binary; convert it with `wasm-tools parse`"
    } else if text.starts_with(b"version https://git-lfs") {
        "it is a Git LFS pointer, not the file itself; run `git lfs pull`"
    } else {
        "it is not WebAssembly; a plugin is a component or a WASI preview 1 module"
    }
}
