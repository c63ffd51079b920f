//! Windows.

use std::io;

use tokio::net::TcpStream;

/// There is no such limit on sockets.
pub(crate) fn raise_open_file_limit() -> io::Result<()> {
    Ok(())
}

/// Stdin and stdout are never taken for sockets.
pub(crate) fn stdio_sockets() -> io::Result<Option<(TcpStream, TcpStream)>> {
    Ok(None)
}
