//! An agent for editors, over the Agent Client Protocol on stdio.
//!
//! A session is a conversation, and each prompt a turn of it. The editor shows and answers, and
//! nothing more: its files, terminals and MCP servers are never used.

mod permission;
mod session;
mod updates;

use std::collections::HashMap;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, CancelNotification, Implementation, InitializeRequest, InitializeResponse,
    LoadSessionRequest, LoadSessionResponse, McpServer, NewSessionRequest, NewSessionResponse,
    PromptRequest, PromptResponse, SessionId,
};
use agent_client_protocol::{
    Agent, ByteStreams, Client, Error, JsonRpcResponse, Responder, V1, on_receive_notification,
    on_receive_request,
};
use anyhow::{Context, Result, anyhow};
use paddock_agent::Recorder;
use paddock_harness::Harness;
use parking_lot::Mutex;
use tokio::io::{stdin, stdout};
use tokio::sync::RwLock;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};
use tokio_util::sync::CancellationToken;

use self::session::Session;
use self::updates::Editor;

/// Opens the workspace of the folder that an editor is in.
pub type Open =
    Arc<dyn Fn(PathBuf) -> Pin<Box<dyn Future<Output = Result<Harness>> + Send>> + Send + Sync>;

struct Server {
    open: Open,
    sessions: Mutex<HashMap<SessionId, Arc<Session>>>,
    /// Set when the editor has gone or a signal has come.
    closing: CancellationToken,
    /// Each request holds a share, so taking all of it waits for them.
    under_way: Arc<RwLock<()>>,
}

/// Serves until stdin ends or `closing` is set, and then until every turn has stopped.
pub async fn serve(open: Open, closing: CancellationToken) -> Result<()> {
    let server =
        &Arc::new(Server { open, sessions: Mutex::default(), closing, under_way: Arc::default() });
    let served = Agent
        .v1()
        .name("paddock")
        .on_receive_request(
            async |_: InitializeRequest, reply, _| reply.respond(greeting()),
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: NewSessionRequest, reply, to| {
                server.answer(reply, Arc::clone(server).begin(request, to))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: LoadSessionRequest, reply, to| {
                server.answer(reply, Arc::clone(server).load(request, to))
            },
            on_receive_request!(),
        )
        .on_receive_request(
            async |request: PromptRequest, reply, _| server.answer(reply, server.prompt(request)),
            on_receive_request!(),
        )
        .on_receive_notification(
            async |notice: CancelNotification, _| {
                server.session(&notice.session_id).iter().for_each(|session| session.cancel());
                Ok(())
            },
            on_receive_notification!(),
        )
        .connect_with(
            ByteStreams::new(stdout().compat_write(), stdin().compat()),
            async |editor: ConnectionTo<Client>| {
                server.closing.run_until_cancelled(editor.incoming_closed()).await;
                Ok(())
            },
        )
        .await;
    server.closing.cancel();
    drop(server.under_way.write().await);
    served.map_err(|error| anyhow!("the connection to the editor broke: {error}"))
}

fn greeting() -> InitializeResponse {
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(AgentCapabilities::new().load_session(true))
        .agent_info(Implementation::new("paddock", env!("CARGO_PKG_VERSION")))
}

impl Server {
    /// Replies from a task of its own. That is never dropped, so a side effect gets its reply.
    fn answer<T: JsonRpcResponse>(
        &self,
        reply: Responder<T, V1>,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<(), Error> {
        let share =
            Arc::clone(&self.under_way).try_read_owned().map_err(Error::into_internal_error)?;
        tokio::spawn(async move {
            let explain = |error| Error::new(Error::internal_error().code, format!("{error:#}"));
            let _ = reply.respond_with_result(work.await.map_err(explain));
            drop(share);
        });
        Ok(())
    }

    async fn begin(
        self: Arc<Self>,
        request: NewSessionRequest,
        to: ConnectionTo<Client>,
    ) -> Result<NewSessionResponse> {
        let id = SessionId::new(format!("editor-{}", Recorder::new_id()));
        let session = self
            .open_session(Editor::new(to, id.clone()), request.cwd, &request.mcp_servers)
            .await?;
        self.sessions.lock().insert(id.clone(), session.into());
        Ok(NewSessionResponse::new(id))
    }

    async fn load(
        self: Arc<Self>,
        request: LoadSessionRequest,
        to: ConnectionTo<Client>,
    ) -> Result<LoadSessionResponse> {
        let LoadSessionRequest { session_id, cwd, mcp_servers, .. } = request;
        let session =
            self.open_session(Editor::new(to, session_id.clone()), cwd, &mcp_servers).await?;
        session.replay().await?;
        self.sessions.lock().entry(session_id).or_insert_with(|| session.into());
        Ok(LoadSessionResponse::new())
    }

    async fn open_session(
        &self,
        editor: Editor,
        folder: PathBuf,
        offered: &[McpServer],
    ) -> Result<Session> {
        anyhow::ensure!(folder.is_absolute(), "`cwd` must be an absolute path");
        let folder =
            folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
        let harness = (self.open)(folder).await?;
        if !offered.is_empty() {
            let cure = "add one with `paddock plugin add --mcp`, which confines it";
            harness
                .workspace()
                .reporter()
                .warn(&format!("the editor's MCP servers are not used; {cure}"));
        }
        Ok(Session::new(harness, editor))
    }

    /// The turn is registered at once, so that a cancellation which follows it finds it.
    fn prompt(
        &self,
        request: PromptRequest,
    ) -> impl Future<Output = Result<PromptResponse>> + use<> {
        let turn =
            self.session(&request.session_id).and_then(|session| session.begin_turn(&self.closing));
        async move { turn?.take(request.prompt).await.map(PromptResponse::new) }
    }

    fn session(&self, id: &SessionId) -> Result<Arc<Session>> {
        self.sessions
            .lock()
            .get(id)
            .cloned()
            .context("there is no such session; begin or load one first")
    }
}
