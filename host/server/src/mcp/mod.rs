//! The workspace's tools as an MCP server on stdio.
//!
//! Each call is a run without a model. Clients of two generations are served: those that begin
//! with a handshake and can be sent requests, and those of 2026-07-28 and later, which cannot.

mod asking;
mod calls;
mod listing;
mod records;
mod reply;
mod stdio;

use std::sync::Arc;

use anyhow::{Context, Result};
use paddock_agent::Observer;
use paddock_harness::harness::RunHooks;
use paddock_harness::{Harness, Level, Task};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{RequestContext, ServerInitializeError, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;

use self::asking::{Asker, Seal};
use self::calls::Calls;
use self::listing::Changes;
use self::stdio::Stdio;
use crate::live::Live;

/// The `kind` of the runs that MCP calls are.
pub const RUN_KIND: &str = "mcp";
/// The protocol's own bound on a tool's name.
const MAX_NAME_BYTES: usize = 128;

struct Server {
    live: Live,
    calls: Calls,
    seal: Seal,
    observer: Observer,
    /// Set when the client has gone or a signal has come.
    closing: CancellationToken,
    /// Each call holds a share, so taking all of it waits for them.
    under_way: RwLock<()>,
}

/// Serves until stdin ends or `closing` is set, and then until every call has stopped.
/// `observer` is shown the events of every call.
pub async fn serve(harness: Harness, observer: Observer, closing: CancellationToken) -> Result<()> {
    let stdio = Stdio::open(closing.clone()).context("cannot use stdin and stdout")?;
    let (live, calls, seal) = (Live::new(harness), Calls::default(), Seal::new());
    let server =
        Arc::new(Server { live, calls, seal, observer, closing, under_way: RwLock::default() });
    let mut changes = Changes::of(&server.live);
    let service = match Arc::clone(&server).serve(stdio).await {
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        service => service.context("the client did not open an MCP session")?,
    };
    // A client that made no handshake hears of changes only if it subscribes.
    let peer = Some(service.peer().clone()).filter(|peer| peer.peer_info().is_some());
    let announce = async {
        while changes.next().await.is_some() {
            if let Some(peer) = &peer {
                let _ = peer.notify_tool_list_changed().await;
            }
        }
    };
    let ended = tokio::select! {
        ended = service.waiting() => ended.map(drop),
        _ = async { tokio::join!(server.live.poll(), announce) } => Ok(()),
    };
    server.closing.cancel();
    drop(server.under_way.write().await);
    server.calls.records.saved().await;
    Ok(ended?)
}

impl Server {
    async fn call(
        &self,
        request: CallToolRequestParams,
        task: Task,
        context: &RequestContext<RoleServer>,
        cancel: CancellationToken,
    ) -> Result<CallToolResponse> {
        let Some(harness) = self.live.for_call(&request.name).await else {
            return Ok(reply::broken_config().into());
        };
        if let Some(why) = harness.catalog().unavailable(&request.name) {
            harness.workspace().reporter().warn(&why);
        }
        let asker = Arc::new(Asker::new(harness.workspace(), &request, context, self.seal));
        let hooks = RunHooks {
            approver: asker.clone(),
            observer: Arc::clone(&self.observer),
            cancel,
            ..harness.hooks()
        };
        let is_answered = |ask: &_| asker.is_reply_to(ask);
        let made = self.calls.make(&harness, task, &hooks, is_answered);
        let Some(recorder) = made.await? else { return Ok(reply::cancelled().into()) };
        Ok(match asker.next_round(&recorder).await? {
            Some(question) => question.into(),
            None => recorder.read(|run| reply::of(run, harness.workspace())).into(),
        })
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        ServerConfig::new(tools.build())
            .with_server_info(Implementation::new("paddock", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        self.live.reload().await;
        // The list stays while the config is broken, so that a call can tell the user why it fails.
        Ok(ListToolsResult::with_all_items(listing::of(self.live.last().catalog())))
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let task = take_task(&mut request)?;
        let _share = self.under_way.read().await;
        let cancel = self.closing.child_token();
        let mut call = Box::pin(self.call(request, task, &context, cancel.clone()));
        // The call is told to stop and never dropped, so that a side effect gets its reply.
        let ended = match context.ct.run_until_cancelled(&mut call).await {
            Some(ended) => ended,
            None => {
                cancel.cancel();
                call.await
            }
        };
        ended.map_err(|error| {
            let message = format!("{error:#}");
            self.live.last().workspace().reporter().message(Level::Error, &message);
            ErrorData::internal_error(message, None)
        })
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = Changes::of(&self.live);
        loop {
            tokio::select! {
                // The sink refuses a notice that the client did not ask for.
                Some(()) = changes.next() => drop(subscription.sink().notify_tool_list_changed().await),
                () = subscription.cancelled() => return Ok(()),
                () = self.closing.cancelled() => return Ok(()),
            }
        }
    }
}

/// Takes the call out of `request`, unless it is beyond what a run can record.
fn take_task(request: &mut CallToolRequestParams) -> Result<Task, ErrorData> {
    let refuse = |problem: String| ErrorData::invalid_params(problem, None);
    if request.name.len() > MAX_NAME_BYTES {
        return Err(refuse(format!("a tool's name has at most {MAX_NAME_BYTES} bytes")));
    }
    let args = Value::Object(request.arguments.take().unwrap_or_default());
    let task = Task::call(&*request.name, args);
    task.check().map_err(|why| refuse(why.to_string()))?;
    Ok(task)
}
