//! Messages as lines on a program's stdin and stdout. Junk or a flood ends the session.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdout;

use crate::exec::Pipes;
use crate::net::mebibytes;
use crate::os::PipeWriter;
use crate::runtime::shorten;

pub(super) struct Lines {
    stdin: Arc<tokio::sync::Mutex<PipeWriter>>,
    stdout: BufReader<ChildStdout>,
    /// Kept here, since a read may be dropped halfway.
    line: Vec<u8>,
    body_mb: u32,
    meter: Arc<Mutex<Meter>>,
}

/// What has come of the program's stdout.
#[derive(Default)]
pub(super) struct Meter {
    /// The bytes since a call last began.
    pub read: usize,
    /// Why no more is read.
    pub fault: Option<String>,
}

impl Lines {
    pub(super) fn new(
        Pipes { stdin, stdout }: Pipes,
        body_mb: u32,
        meter: Arc<Mutex<Meter>>,
    ) -> Self {
        Self {
            stdin: Arc::new(stdin.into()),
            stdout: BufReader::new(stdout),
            line: Vec::new(),
            body_mb,
            meter,
        }
    }

    async fn next(&mut self) -> Result<Option<ServerJsonRpcMessage>, String> {
        let limit = mebibytes(self.body_mb);
        loop {
            let mut bounded =
                (&mut self.stdout).take((limit + 1).saturating_sub(self.line.len()) as u64);
            bounded.read_until(b'\n', &mut self.line).await.map_err(|error| error.to_string())?;
            let (line, mut meter) = (std::mem::take(&mut self.line), self.meter.lock());
            meter.read += line.len();
            if meter.read > limit {
                let most = self.body_mb;
                return Err(format!(
                    "it printed more than {most} MiB; raise `limits.body_mb` if that is expected"
                ));
            } else if line.is_empty() {
                return Ok(None);
            } else if !line.trim_ascii().is_empty() {
                return serde_json::from_slice(&line).map(Some).map_err(|_| {
                    let start = shorten(String::from_utf8_lossy(&line).trim(), 200);
                    format!("it printed a line on stdout that is no MCP message: {start}")
                });
            }
        }
    }
}

impl Transport<RoleClient> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let stdin = Arc::clone(&self.stdin);
        async move {
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            stdin.lock().await.write_all(&line).await
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.next().await.map_err(|fault| self.meter.lock().fault = Some(fault)).ok()?
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
