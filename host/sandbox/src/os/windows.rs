//! Windows, where no guard can be kept. Each fails, or trusts nothing.
//!
//! A file there has no owner and mode like Unix's, and has names that the guards would not know for
//! its own: with `\`, a `:` stream or a trailing dot, in 8.3 form, or a device's.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

pub(crate) type PipeWriter = tokio::process::ChildStdin;

/// The one error for all that is refused on Windows.
pub fn unsupported() -> io::Error {
    io::Error::new(
        io::ErrorKind::Unsupported,
        "Paddock's guards rest on Unix's file owners, identities and names, which Windows lacks; \
         run Paddock in WSL 2",
    )
}

/// Always fails.
pub fn check_supported() -> io::Result<()> {
    Err(unsupported())
}

/// Always fails, so there is no cache, and without one no plugin loads.
pub fn create_private_folder(_: &Path) -> io::Result<()> {
    Err(unsupported())
}

pub(crate) fn make_private(_: &Path, _: &Metadata) -> io::Result<()> {
    Err(unsupported())
}

pub(crate) fn only_we_can_write(_: &Metadata) -> bool {
    false
}

pub(crate) fn file_id(_: &Metadata) -> Option<(u64, u64)> {
    None
}

pub(crate) fn limit_process(_file_bytes: u64, _memory_bytes: u64) -> io::Result<()> {
    Err(unsupported())
}

/// Stands in for Unix's trait. No guest's file is ever open here.
pub(crate) trait FileExt {
    fn read_at(&self, _buffer: &mut [u8], _offset: u64) -> io::Result<usize> {
        Err(unsupported())
    }

    fn read_exact_at(&self, _buffer: &mut [u8], _offset: u64) -> io::Result<()> {
        Err(unsupported())
    }
}

impl FileExt for File {}
