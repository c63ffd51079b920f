//! Streams over an open file. Both are always ready: a hop to another thread would cost far more
//! than a short read of a regular file, and a write only touches memory.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use crate::files::fault::{Fault, Reporter};
use crate::files::inode::OpenFile;

/// The most bytes that one write takes.
const MAX_WRITE: usize = 1 << 20;

pub(super) struct FileStream {
    pub(super) file: Arc<OpenFile>,
    pub(super) reporter: Arc<Reporter>,
    /// `None` stays at the end of the file.
    pub(super) offset: Option<u64>,
}

impl FileStream {
    fn position(&self) -> u64 {
        self.offset.unwrap_or_else(|| self.file.inode.size())
    }

    fn advance(&mut self, bytes: usize) {
        self.offset = self.offset.map(|offset| offset.saturating_add(bytes as u64));
    }

    fn failure(&self, fault: Fault) -> StreamError {
        match self.reporter.settle(fault) {
            Ok(code) => StreamError::LastOperationFailed(code.into()),
            Err(halted) => StreamError::Trap(halted.into()),
        }
    }
}

#[async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {}
}

impl InputStream for FileStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let bytes = self.file.read(self.position(), size as u64).map_err(|e| self.failure(e))?;
        if bytes.is_empty() && size > 0 {
            return Err(StreamError::Closed);
        }
        self.advance(bytes.len());
        Ok(bytes.into())
    }
}

impl OutputStream for FileStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.file.write(self.position(), &bytes).map_err(|e| self.failure(e))?;
        self.advance(bytes.len());
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE)
    }
}
