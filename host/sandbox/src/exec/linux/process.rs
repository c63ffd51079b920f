//! The host's side of the helper: its input, its output and its end.

use std::io;
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::cache::Cache;
use super::channel;
use super::job::{Ending, JOB_VARIABLE, Limit, MAX_OUTPUT_MB};
use super::proxy::Proxy;

/// The helper's argument. A program that is no helper is likely to refuse it and exit.
const ARGUMENT: &str = "--paddock-exec";

pub(super) struct Ended {
    pub ending: Ending,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// The helper kills the job's processes when its socket closes, so also if this is dropped or the
/// host dies. It holds the cache's lock until they are gone.
pub(super) struct Helper {
    pub child: Child,
    pub socket: tokio::net::UnixStream,
    /// The same socket.
    pub closer: UnixStream,
    /// The program's.
    pub stdin: pipe::Sender,
}

impl Helper {
    /// Starts the job that lies in `cache`.
    pub(super) fn spawn(helper: &Path, cache: &Cache) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let (reader, writer) = io::pipe()?;
        channel::send(&ours, &[reader.as_fd(), cache.lock()])?;
        drop(reader);
        let child = Command::new(helper)
            .arg(ARGUMENT)
            .env_clear()
            .env(JOB_VARIABLE, cache.job_file())
            .stdin(std::os::fd::OwnedFd::from(theirs))
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .spawn()?;
        let closer = ours.try_clone()?;
        ours.set_nonblocking(true)?;
        let socket = tokio::net::UnixStream::from_std(ours)?;
        Ok(Self { child, socket, closer, stdin: pipe::Sender::from_owned_fd(writer.into())? })
    }
}

/// Runs the job that lies in `cache`, and returns once no process of it is left.
pub(super) async fn run(
    helper: &Path,
    cache: &Cache,
    stdin: Vec<u8>,
    proxy: Option<&Proxy>,
    out_of_time: impl Future<Output = ()>,
) -> io::Result<Ended> {
    let Helper { mut child, socket, closer, stdin: mut writer } = Helper::spawn(helper, cache)?;
    let mut tasks = JoinSet::new();
    // A program is free to leave its input unread.
    tasks.spawn(async move { drop(writer.write_all(&stdin).await) });
    let flooded = Notify::new();
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let (limit, (stdout, stderr, report)) = {
        let reading = async {
            let report = read_report(&socket, proxy, &mut tasks);
            tokio::try_join!(read(stdout, &flooded), read(stderr, &flooded), report)
        };
        let mut reading = pin!(reading);
        let limit = tokio::select! {
            biased;
            () = flooded.notified() => Err(Limit::Output),
            read = &mut reading => Ok(read?),
            () = out_of_time => Err(Limit::Time),
        };
        match limit {
            Ok(read) => (None, read),
            Err(limit) => {
                closer.shutdown(Shutdown::Write)?;
                (Some(limit), reading.await?)
            }
        }
    };
    let status = child.wait().await?;
    tasks.shutdown().await;
    let is_cut = stdout.len().max(stderr.len()) > MAX_OUTPUT_MB << 20;
    let limit = limit.or(is_cut.then_some(Limit::Output));
    let ending = limit.map_or_else(|| reported(&report, status), Ending::Killed);
    Ok(Ended { ending, stdout, stderr })
}

/// What a helper that has ended with `status` says in its `report`.
pub(super) fn reported(report: &[u8], status: ExitStatus) -> Ending {
    let first = serde_json::Deserializer::from_slice(report).into_iter().next();
    first.and_then(Result::ok).unwrap_or_else(|| {
        Ending::NotStarted(format!("the process that confines programs has failed ({status})"))
    })
}

/// Reads to the end, or else to one byte past the limit.
async fn read(pipe: Option<impl AsyncRead + Unpin>, flooded: &Notify) -> io::Result<Vec<u8>> {
    let (mut bytes, limit) = (Vec::new(), MAX_OUTPUT_MB << 20);
    if let Some(pipe) = pipe
        && pipe.take(limit as u64 + 1).read_to_end(&mut bytes).await? > limit
    {
        flooded.notify_one();
    }
    Ok(bytes)
}

/// Reads until the helper has ended, and serves the proxy on the socket that it sends.
pub(super) async fn read_report(
    socket: &tokio::net::UnixStream,
    proxy: Option<&Proxy>,
    tasks: &mut JoinSet<()>,
) -> io::Result<Vec<u8>> {
    let mut report = Vec::new();
    loop {
        let (bytes, mut descriptors) =
            match socket.async_io(Interest::READABLE, || channel::receive(socket)).await {
                // A program that is no helper has left our message unread.
                Err(error) if error.kind() == io::ErrorKind::ConnectionReset => return Ok(report),
                received => received?,
            };
        if bytes.is_empty() {
            return Ok(report);
        }
        report.extend(bytes);
        if let Some((proxy, listener)) = proxy.zip(descriptors.pop()) {
            let listener = std::net::TcpListener::from(listener);
            listener.set_nonblocking(true)?;
            tasks.spawn(proxy.clone().serve(tokio::net::TcpListener::from_std(listener)?));
        }
    }
}
