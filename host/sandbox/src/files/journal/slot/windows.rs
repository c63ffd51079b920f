//! On Windows nothing is committed.

use std::fs::File;
use std::io::{self, Read};

use cap_std::fs::Dir;

use super::Slot;
use crate::files::journal::record::FileIdentity;
use crate::os::unsupported;

impl Slot {
    pub(in crate::files::journal) fn mark(&self) -> io::Result<Option<FileIdentity>> {
        Err(unsupported())
    }

    pub(in crate::files::journal) fn require(&self, _: FileIdentity) -> io::Result<()> {
        Err(unsupported())
    }

    pub(in crate::files::journal) fn create_file(
        &self,
        _: impl Read,
        _: Option<u32>,
        _: Option<(u32, u32)>,
    ) -> io::Result<File> {
        Err(unsupported())
    }

    pub(in crate::files::journal) fn create_folder(&self, _: Option<u32>) -> io::Result<()> {
        Err(unsupported())
    }

    pub(in crate::files::journal) fn move_to(&self, _: &Self) -> io::Result<()> {
        Err(unsupported())
    }

    pub(in crate::files::journal) fn replace(&self, _: &Self) -> io::Result<()> {
        Err(unsupported())
    }

    pub(in crate::files::journal) fn exchange(&self, _: &Self) -> io::Result<bool> {
        Err(unsupported())
    }
}

pub(in crate::files::journal) fn open_folder(_: &Dir, _: &str) -> io::Result<File> {
    Err(unsupported())
}
