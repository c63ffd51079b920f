//! Messages over a socket: a length in eight bytes, then that much postcard.

use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::LazyLock;
use std::thread::available_parallelism;
use std::time::{Duration, Instant};

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use crate::runtime::{KIB, MIB};

const HEADER: usize = size_of::<u64>();
/// The least room that a read has.
const CHUNK: usize = 64 * KIB;
/// The most that a buffer keeps once it is empty.
const MAX_KEPT: usize = 2 * MIB;

/// How long a side keeps reading before it sleeps. Waking a thread takes longer than most replies.
static SPIN: LazyLock<Duration> = LazyLock::new(|| match available_parallelism() {
    Ok(cores) if cores.get() > 1 => Duration::from_micros(100),
    _ => Duration::ZERO,
});

/// One end. It belongs to no runtime, so an idle worker can outlive the one that started it.
pub(super) struct Channel {
    socket: UnixStream,
    inbox: Inbox,
    outbox: Vec<u8>,
    /// How much of `outbox` has left.
    sent: usize,
}

/// Bytes that have arrived. It grows with those, and never by what a length claims.
#[derive(Default)]
pub(super) struct Inbox {
    pub(super) bytes: Vec<u8>,
    /// How many have been decoded.
    taken: usize,
}

impl Inbox {
    /// The next message, once all of it has come. One longer than `limit` is refused at once.
    pub(super) fn take<T: DeserializeOwned>(&mut self, limit: usize) -> io::Result<Option<T>> {
        let Some((header, rest)) = self.bytes[self.taken..].split_first_chunk::<HEADER>() else {
            return Ok(None);
        };
        let length = usize::try_from(u64::from_le_bytes(*header)).ok().filter(|&it| it <= limit);
        let length = length.ok_or_else(|| invalid("a message is too long"))?;
        let Some(body) = rest.get(..length) else { return Ok(None) };
        let Ok((message, [])) = postcard::take_from_bytes(body) else {
            return Err(invalid("a message is malformed"));
        };
        self.taken += HEADER + length;
        Ok(Some(message))
    }

    fn make_room(&mut self) {
        self.bytes.drain(..std::mem::take(&mut self.taken));
        if self.bytes.is_empty() {
            self.bytes.shrink_to(MAX_KEPT);
        }
        self.bytes.reserve(CHUNK);
    }
}

/// Adds `message` to `bytes`.
pub(super) fn encode(message: &impl Serialize, bytes: &mut Vec<u8>) -> io::Result<()> {
    let start = bytes.len();
    bytes.extend([0; HEADER]);
    postcard::to_io(message, &mut *bytes).map_err(io::Error::other)?;
    let length = (bytes.len() - start - HEADER) as u64;
    bytes[start..start + HEADER].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

pub(super) fn invalid(problem: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, problem)
}

impl Channel {
    pub(super) fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        // Before the process can no longer find out how many cores it has.
        LazyLock::force(&SPIN);
        Ok(Self { socket, inbox: Inbox::default(), outbox: Vec::new(), sent: 0 })
    }

    /// Keeps `message` for the next send.
    pub(super) fn queue(&mut self, message: &impl Serialize) -> io::Result<()> {
        encode(message, &mut self.outbox)
    }

    /// Drops what was queued.
    pub(super) fn discard_queued(&mut self) {
        self.outbox.clear();
    }

    pub(super) async fn send(&mut self, message: &(impl Serialize + Sync)) -> io::Result<()> {
        self.queue(message)?;
        while !self.write()? {
            self.ready(Interest::WRITABLE).await?;
        }
        Ok(())
    }

    /// Waits for a message that is likely to come at once.
    pub(super) async fn receive_soon<T: DeserializeOwned>(
        &mut self,
        limit: usize,
    ) -> io::Result<T> {
        match self.spin(limit)? {
            Some(message) => Ok(message),
            None => self.receive(limit).await,
        }
    }

    pub(super) async fn receive<T: DeserializeOwned>(&mut self, limit: usize) -> io::Result<T> {
        loop {
            if let Some(message) = self.inbox.take(limit)? {
                return Ok(message);
            }
            self.ready(Interest::READABLE).await?;
            self.read()?;
        }
    }

    pub(super) fn send_blocking(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.queue(message)?;
        while !self.write()? {
            self.block(PollFlags::OUT)?;
        }
        Ok(())
    }

    /// For a worker, which believes the host.
    pub(super) fn receive_blocking<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        loop {
            if let Some(message) = self.spin(usize::MAX)? {
                return Ok(message);
            }
            self.block(PollFlags::IN)?;
        }
    }

    /// Whether the other end is there, and nothing is on its way in either direction.
    pub(super) fn is_quiet(&mut self) -> bool {
        self.outbox.is_empty() && self.read().is_ok() && self.inbox.bytes.is_empty()
    }

    fn spin<T: DeserializeOwned>(&mut self, limit: usize) -> io::Result<Option<T>> {
        let (start, mut is_over) = (Instant::now(), false);
        loop {
            let message = self.inbox.take(limit)?;
            if message.is_some() || is_over {
                return Ok(message);
            }
            self.read()?;
            is_over = start.elapsed() >= *SPIN;
        }
    }

    /// Takes what has arrived, if anything has.
    fn read(&mut self) -> io::Result<()> {
        self.inbox.make_room();
        match rustix::io::read(&self.socket, spare_capacity(&mut self.inbox.bytes)) {
            Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
            Ok(_) | Err(Errno::AGAIN | Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// Sends what the socket takes, and says whether that was all.
    fn write(&mut self) -> io::Result<bool> {
        match self.socket.write(&self.outbox[self.sent..]) {
            Ok(sent) => self.sent += sent,
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            Err(error) => return Err(error),
        }
        if self.sent == self.outbox.len() {
            self.sent = 0;
            self.outbox.clear();
            self.outbox.shrink_to(MAX_KEPT);
        }
        Ok(self.outbox.is_empty())
    }

    #[expect(unsafe_code, reason = "tokio has no safe way to wait on a borrowed descriptor")]
    async fn ready(&self, interest: Interest) -> io::Result<()> {
        // SAFETY: the borrow keeps the socket open, and the same, for as long as it is registered.
        let socket = unsafe { AsyncFd::register_with_interest(self.socket.as_fd(), interest) }?;
        socket.ready(interest).await.map(drop)
    }

    fn block(&self, until: PollFlags) -> io::Result<()> {
        match poll(&mut [PollFd::new(&self.socket, until)], None) {
            Ok(_) | Err(Errno::INTR) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}
