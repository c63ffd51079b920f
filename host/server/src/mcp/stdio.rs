//! The protocol's way in and out.

use std::io;

use paddock_agent::tool::parse_quoted;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use crate::os;

type Reader = Box<dyn AsyncRead + Send + Unpin>;
type Writer = Box<dyn AsyncWrite + Send + Unpin>;

/// Stdin and stdout. The end of the input sets `closing`, and `closing` ends the input.
pub(super) struct Stdio {
    lines: AsyncRwTransport<RoleServer, Reader, Writer>,
    closing: CancellationToken,
}

impl Stdio {
    /// Tokio's own stdin and stdout hand each message to another thread, which takes longer than a
    /// small call. So pipes, and the socket pairs that Node gives its children, are polled instead.
    pub(super) fn open(closing: CancellationToken) -> io::Result<Self> {
        let (reader, writer): (Reader, Writer) = match os::stdio_sockets()? {
            Some((input, output)) => (Box::new(input), Box::new(output)),
            None => {
                let (input, output) = rmcp::transport::io::stdio_pipes();
                (Box::new(input), Box::new(output))
            }
        };
        Ok(Self { lines: AsyncRwTransport::new(reader, writer), closing })
    }
}

/// A call whose arguments are one JSON text, as some clients pass them on from a model. The SDK
/// takes that for a request of an unknown kind.
fn with_unquoted_arguments(message: &ClientJsonRpcMessage) -> Option<ClientJsonRpcMessage> {
    let ClientJsonRpcMessage::Request(sent) = message else { return None };
    let ClientRequest::CustomRequest(call) = &sent.request else { return None };
    let params = call.params.as_ref().filter(|_| call.method == "tools/call")?;
    let arguments = parse_quoted(params["arguments"].as_str()?)?;
    let mut message = serde_json::to_value(message).ok()?;
    *message.pointer_mut("/params/arguments")? = arguments;
    serde_json::from_value(message).ok()
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.lines.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let message = self.closing.run_until_cancelled(self.lines.receive()).await.flatten();
        if message.is_none() {
            self.closing.cancel();
        }
        message.map(|message| with_unquoted_arguments(&message).unwrap_or(message))
    }

    async fn close(&mut self) -> io::Result<()> {
        self.lines.close().await
    }
}
