//! Streams over an open file. Both are always ready: a hop to another thread would cost far more
//! than a short read of a regular file, and a write only touches memory.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::{Handle, file_reply};
use crate::files::{FileOp, FileReply};
use crate::runtime::message::{Reply, Request};

/// The most bytes that one write takes.
const MAX_WRITE: usize = 1 << 20;

pub(super) struct FileStream {
    pub(super) handle: Arc<Handle>,
    /// `None` stays at the end of the file.
    pub(super) offset: Option<u64>,
}

impl FileStream {
    fn run(&self, op: FileOp) -> StreamResult<FileReply> {
        file_reply(self.handle.broker.ask_now(Request::File(op))).map_err(|error| {
            let failed = |code| StreamError::LastOperationFailed(wasmtime::Error::new(code));
            error.downcast().map_or_else(StreamError::Trap, failed)
        })
    }

    fn advance(&mut self, bytes: usize) {
        self.offset = self.offset.map(|offset| offset.saturating_add(bytes as u64));
    }
}

#[async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {}
}

impl InputStream for FileStream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let (file, offset) = (self.handle.id, self.offset.unwrap_or(u64::MAX));
        let reply = self.run(FileOp::Read { file, offset, length: size as u64 })?;
        let FileReply::Read { bytes, .. } = reply else {
            return Err(StreamError::Trap(Reply::misfit().into()));
        };
        if bytes.is_empty() && size > 0 {
            return Err(StreamError::Closed);
        }
        self.advance(bytes.len());
        Ok(bytes.into())
    }
}

impl OutputStream for FileStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let length = bytes.len();
        self.run(FileOp::Write { file: self.handle.id, offset: self.offset, bytes: bytes.into() })?;
        self.advance(length);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE)
    }
}
