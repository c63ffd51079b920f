//! A guest's arguments and standard streams. None of them is ever the host's.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::AsyncWrite;
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::runtime::{KIB, text};

/// How much of the start, and of the end, of each stream is logged.
const EXCERPT: usize = 8 * KIB;
/// How much a guest is invited to write at once.
const CHUNK: usize = 64 * KIB;

/// Clones share what was printed.
#[derive(Clone)]
pub(in crate::runtime) struct Console {
    args: Vec<String>,
    stdin: Bytes,
    stdout: Capture,
    stderr: Capture,
}

impl Console {
    /// No arguments and no input.
    pub(in crate::runtime) fn quiet() -> Self {
        Self::new(Vec::new(), Bytes::new(), 0)
    }

    /// Keeps at least the first `stdout_bytes` of stdout.
    pub(in crate::runtime) fn new(args: Vec<String>, stdin: Bytes, stdout_bytes: usize) -> Self {
        let stdout = Capture::new(stdout_bytes.max(EXCERPT));
        Self { args, stdin, stdout, stderr: Capture::new(EXCERPT) }
    }

    pub(super) fn attach(&self, wasi: &mut WasiCtxBuilder) {
        wasi.args(&self.args)
            .stdin(MemoryInputPipe::new(self.stdin.clone()))
            .stdout(self.stdout.clone())
            .stderr(self.stderr.clone());
    }

    pub(in crate::runtime) fn stdout(&self) -> String {
        self.stdout.0.lock().text()
    }

    pub(in crate::runtime) fn stderr(&self) -> String {
        self.stderr.0.lock().text()
    }

    /// An excerpt of stdout, then one of stderr.
    pub(in crate::runtime) fn log(&self) -> String {
        let (mut log, stderr) = (self.stdout(), self.stderr());
        // A program's stdout is kept at greater length, for its result.
        if log.len() > 3 * EXCERPT {
            log = format!("{}\n{}", text::shorten(&log, EXCERPT), text::tail(&log, EXCERPT));
        }
        if !log.is_empty() && !log.ends_with('\n') && !stderr.is_empty() {
            log.push('\n');
        }
        log + &stderr
    }
}

/// A stream that never fills up: it keeps its start and its end.
#[derive(Clone)]
struct Capture(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    head_limit: usize,
    head: Vec<u8>,
    dropped: u64,
    tail: VecDeque<u8>,
}

impl Capture {
    fn new(head_limit: usize) -> Self {
        Self(Arc::new(Mutex::new(Kept { head_limit, ..Kept::default() })))
    }
}

impl Kept {
    fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.head_limit - self.head.len()));
        let (middle, tail) = rest.split_at(rest.len().saturating_sub(EXCERPT));
        self.head.extend_from_slice(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(EXCERPT);
        self.tail.drain(..excess);
        self.dropped += (middle.len() + excess) as u64;
    }

    fn text(&self) -> String {
        let mut bytes = self.head.clone();
        if self.dropped > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.dropped).bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl IsTerminal for Capture {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Capture {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 uses this, and that is not linked.
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

impl OutputStream for Capture {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0.lock().push(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(CHUNK)
    }
}

#[async_trait]
impl Pollable for Capture {
    async fn ready(&mut self) {}
}
