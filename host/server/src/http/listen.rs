//! Accepts connections, and drops those that are too many or too slow.

use std::io;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use paddock_harness::error::usage;
use paddock_harness::{Level, Reporter};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream, lookup_host};
use tokio::task::JoinSet;
use tokio::time::{Sleep, sleep};
use tokio_util::sync::CancellationToken;

use super::app::App;
use super::auth::Peer;
use super::error::ApiError;
use super::guard::ReachedAt;
use crate::os;

const BACKLOG: u32 = 4096;
/// The most that a request's head may be, and that a connection buffers.
const BUFFER_BYTES: usize = 32 << 10;
/// How long a connection is kept to be told that there are too many, or to finish at the end.
const GRACE: Duration = Duration::from_secs(2);
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);

/// Listens on `address`, which is a host and a port.
pub(super) async fn bind(address: &str) -> Result<TcpListener> {
    let found = lookup_host(address).await.ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
    let found = found.ok_or_else(|| {
        usage(format!("`{address}` is no address to listen on; write one such as 127.0.0.1:8420"))
    })?;
    let listen = || {
        let socket = if found.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows it would bind a port that another program is listening on.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(found)?;
        socket.listen(BACKLOG)
    };
    listen().map_err(|cause| {
        anyhow::anyhow!("cannot listen on {found}: {cause}; choose another address with --listen")
    })
}

/// Each run holds a socket to its model and each client one to us, and the usual limit is 1,024.
pub(super) fn raise_open_file_limit(reporter: &dyn Reporter) {
    if let Err(cause) = os::raise_open_file_limit() {
        reporter.message(
            Level::Warning,
            &format!("cannot raise the limit on open files: {cause}; use `ulimit -n`"),
        );
    }
}

/// Serves until the app closes, and then lets the replies under way finish.
pub(super) async fn accept(listener: TcpListener, router: Router, app: App) {
    let crowded = Router::new().fallback(async || {
        let cure = "try again, or raise `serve.max_connections`";
        let refusal = ApiError::unavailable(format!("too many connections are open; {cure}"));
        ([("connection", "close")], refusal)
    });
    let (mut served, mut refused) = (JoinSet::new(), JoinSet::new());
    while let Some(accepted) = app.closing.run_until_cancelled(listener.accept()).await {
        let stream = match accepted {
            Ok((stream, _)) => stream,
            Err(cause) => {
                app.log.warn_once(format!("cannot accept a connection: {cause}"));
                sleep(AFTER_FAILED_ACCEPT).await;
                continue;
            }
        };
        while served.try_join_next().is_some() || refused.try_join_next().is_some() {}
        let (most, seconds) = app.setting(|it| (it.max_connections, it.client_timeout_seconds));
        let (timeout, closing) = (Duration::from_secs(seconds), app.closing.clone());
        if served.len() < most {
            served.spawn(serve_connection(stream, router.clone(), timeout, closing));
        } else if refused.len() < BACKLOG as usize {
            refused.spawn(serve_connection(stream, crowded.clone(), GRACE, closing));
        }
    }
    drop(listener);
    let _ =
        tokio::time::timeout(GRACE, async { while served.join_next().await.is_some() {} }).await;
}

/// A client that breaks off is its own business, so no error is reported.
async fn serve_connection(
    stream: TcpStream,
    router: Router,
    timeout: Duration,
    end: CancellationToken,
) {
    let Ok(own) = stream.set_nodelay(true).and_then(|()| stream.local_addr()) else { return };
    let Ok(peer) = stream.peer_addr() else { return };
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<Incoming>| {
        request.extensions_mut().insert(ReachedAt(own.ip()));
        request.extensions_mut().insert(Peer(peer.ip()));
        router.call(request)
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(timeout)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(
                TokioIo::new(WriteTimeout { stream, timeout, stalled: None }),
                service
            )
    );
    if end.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// A stream whose writes fail once the other side has read nothing for a while.
struct WriteTimeout<S> {
    stream: S,
    timeout: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl<S: AsyncRead + Unpin> AsyncRead for WriteTimeout<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for WriteTimeout<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, timeout, stalled } = &mut *self;
        if let Poll::Ready(written) = Pin::new(stream).poll_write(cx, bytes) {
            *stalled = None;
            return Poll::Ready(written);
        }
        ready!(stalled.get_or_insert_with(|| Box::pin(sleep(*timeout))).as_mut().poll(cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncWriteExt, duplex, sink};

    use super::*;

    #[tokio::test]
    async fn a_write_fails_only_if_nobody_reads() {
        let (stream, _unread) = duplex(8);
        let mut stream = WriteTimeout { stream, timeout: Duration::from_millis(10), stalled: None };
        assert_eq!(stream.write_all(&[0; 64]).await.unwrap_err().kind(), io::ErrorKind::TimedOut);

        let (stream, mut read) = duplex(8);
        tokio::spawn(async move { tokio::io::copy(&mut read, &mut sink()).await });
        let mut stream = WriteTimeout { stream, timeout: Duration::from_secs(600), stalled: None };
        stream.write_all(&[0; 64]).await.unwrap();
    }
}
