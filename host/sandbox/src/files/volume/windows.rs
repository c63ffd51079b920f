//! On Windows no folder is opened, so no guest reaches a file.

use std::fs::File;
use std::io;
use std::sync::Arc;

use cap_std::fs::Dir;

use super::{Meta, Volume};
use crate::os::unsupported;

impl Volume {
    pub(in crate::files) fn folder(&mut self, _: &str) -> io::Result<Arc<Dir>> {
        Err(unsupported())
    }

    pub(in crate::files) fn stat(&mut self, _: &str) -> io::Result<Option<Meta>> {
        Err(unsupported())
    }

    pub(in crate::files) fn open(&mut self, _: &str) -> io::Result<(File, Meta)> {
        Err(unsupported())
    }

    pub(in crate::files) fn check_writable(&mut self, _: &str) -> io::Result<()> {
        Err(unsupported())
    }
}
