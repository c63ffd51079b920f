//! What a guest prints. Its standard streams are never the host's.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::message::Stream;
use super::{KIB, text};

/// How much of the start, and of the end, of each stream is logged.
const EXCERPT: usize = 8 * KIB;

/// Clones share what was printed.
#[derive(Clone)]
pub(super) struct Console {
    stdout: Arc<Mutex<Kept>>,
    stderr: Arc<Mutex<Kept>>,
}

impl Console {
    /// Keeps only excerpts.
    pub(super) fn new() -> Self {
        Self::keeping(0)
    }

    /// Keeps at least the first `stdout_bytes` of stdout.
    pub(super) fn keeping(stdout_bytes: usize) -> Self {
        let stream = |head_limit| Arc::new(Mutex::new(Kept { head_limit, ..Kept::default() }));
        Self { stdout: stream(stdout_bytes.max(EXCERPT)), stderr: stream(EXCERPT) }
    }

    pub(super) fn print(&self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Stdout => self.stdout.lock().push(bytes),
            Stream::Stderr => self.stderr.lock().push(bytes),
        }
    }

    pub(super) fn stdout(&self) -> String {
        self.stdout.lock().text()
    }

    pub(super) fn stderr(&self) -> String {
        self.stderr.lock().text()
    }

    /// An excerpt of stdout, then one of stderr.
    pub(super) fn log(&self) -> String {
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
#[derive(Default)]
struct Kept {
    head_limit: usize,
    head: Vec<u8>,
    dropped: u64,
    tail: VecDeque<u8>,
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
