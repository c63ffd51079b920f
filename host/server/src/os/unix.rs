//! Linux and macOS.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::UnixStream;

/// Lets this process open as many files as the system allows.
pub(crate) fn raise_open_file_limit() -> io::Result<()> {
    /// macOS reports no maximum, and refuses more than this.
    const PORTABLE: u64 = 10_240;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(PORTABLE);
    if current.is_some_and(|current| current < wanted) {
        setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })?;
    }
    Ok(())
}

/// Stdin and stdout, if both are sockets.
pub(crate) fn stdio_sockets() -> io::Result<Option<(UnixStream, UnixStream)>> {
    let sockets = socket(io::stdin()).zip(socket(io::stdout()));
    sockets.map(|(input, output)| Ok((polled(input)?, polled(output)?))).transpose()
}

fn socket(stream: impl AsFd) -> Option<OwnedFd> {
    let file = File::from(stream.as_fd().try_clone_to_owned().ok()?);
    file.metadata().ok()?.file_type().is_socket().then(|| file.into())
}

fn polled(socket: OwnedFd) -> io::Result<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(socket);
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}
