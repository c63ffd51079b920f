//! The protocol, over any transport: the handshake, the list of tools, and one call at a time.
//!
//! The only capability on offer is forms, so a request for the model or for roots is refused.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CancelledNotificationParam, ClientCapabilities,
    ClientConfig, ClientRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, Implementation, ListToolsRequest, PaginatedRequestParams,
    ProgressNotificationParam, ProtocolVersion,
};
use rmcp::service::{
    ClientInitializeError, NotificationContext, PeerRequestOptions, RequestContext, RunningService,
};
use rmcp::transport::{DynamicTransportError, Transport};
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceError, ServiceExt};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::bounded::{Bounded, MAX_REQUESTS};
use super::content;
use super::listener::{FormReply, Listener};
use crate::net::Scrubber;
use crate::runtime::{Manifest, ToolInfo, shorten};

/// How long a server may take to start and list its tools, outside a call.
pub(super) const START_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a last message to a server may take.
const PARTING: Duration = Duration::from_secs(1);
const MAX_TOOLS: usize = 2_000;
const MAX_LIST_MB: usize = 16;
const MAX_FORMS: usize = 10;
/// Of an error's or a form's message, in bytes.
const MAX_MESSAGE: usize = 4096;

pub(super) struct Session {
    service: RunningService<RoleClient, Handler>,
    notices: mpsc::Receiver<Notice>,
    scrubber: Arc<Scrubber>,
}

/// Why a server gave no answer.
pub(super) enum Broken {
    Transport(DynamicTransportError),
    /// Completes "the server failed: …".
    Other(String),
    /// The caller stopped waiting.
    Stopped,
}

enum Notice {
    Progress(String),
    Form { message: String, schema: Value, reply: oneshot::Sender<FormReply> },
}

/// Hands the server's messages to the call under way. With none, they go unanswered.
struct Handler(mpsc::Sender<Notice>);

impl Session {
    /// `scrubber` is applied to all that the server says.
    pub(super) async fn open(
        transport: impl Transport<RoleClient> + 'static,
        scrubber: Arc<Scrubber>,
    ) -> Result<Self, Broken> {
        let (sender, notices) = mpsc::channel(32);
        let service =
            Handler(sender).serve(Bounded::new(transport)).await.map_err(|error| match error {
                ClientInitializeError::TransportError { error, .. } => Broken::Transport(error),
                ClientInitializeError::ConnectionClosed(_) => ServiceError::TransportClosed.into(),
                other => Broken::Other(other.to_string()),
            })?;
        Ok(Self { service, notices, scrubber })
    }

    /// Reads every page. A server's hints are not believed, so no tool is read-only.
    pub(super) async fn tools(&self) -> Result<Manifest, Broken> {
        let (mut tools, mut cursor, mut bytes) = (Vec::new(), None, 0);
        for _ in 0..MAX_TOOLS {
            let request =
                ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
            let page = self.scrubbed(
                &self.service.send_request(ClientRequest::ListToolsRequest(request)).await?,
            )?;
            let listed = page["tools"].as_array().ok_or(ServiceError::UnexpectedResponse)?;
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            tools.extend(listed.iter().map(|tool| {
                ToolInfo::new(
                    text(&tool["name"]),
                    text(&tool["description"]),
                    tool["inputSchema"].clone(),
                    false,
                )
            }));
            cursor = Some(text(&page["nextCursor"])).filter(|cursor| !cursor.is_empty());
            bytes += page.to_string().len();
            if tools.len() > MAX_TOOLS || bytes > MAX_LIST_MB << 20 {
                break;
            } else if cursor.is_none() {
                return Ok(Manifest::of_server(tools));
            }
        }
        Err(Broken::Other(format!(
            "its list passes the limit of {MAX_TOOLS} tools or pages, and {MAX_LIST_MB} MiB"
        )))
    }

    /// Sends one call, once. If `stop` ends first, the server is told to cancel it.
    pub(super) async fn call(
        &mut self,
        tool: &str,
        arguments: Value,
        listener: &dyn Listener,
        stop: impl Future<Output = ()>,
    ) -> Result<Result<String, String>, Broken> {
        while self.notices.try_recv().is_ok() {}
        let Value::Object(arguments) = arguments else {
            return Ok(Err("the arguments are no object".to_owned()));
        };
        let params = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let request = ClientRequest::CallToolRequest(CallToolRequest::new(params));
        let sent = self
            .service
            .send_cancellable_request(request, PeerRequestOptions::no_options())
            .await?;
        let id = sent.id.clone();
        let mut response = pin!(sent.await_response());
        let reply = tokio::select! {
            biased;
            reply = &mut response => reply,
            () = stop => {
                let notice = CancelledNotificationParam::new(Some(id), None);
                let _ = timeout(PARTING, self.service.notify_cancelled(notice)).await;
                return Err(Broken::Stopped);
            }
            () = attend(&mut self.notices, listener, &self.scrubber) => Err(ServiceError::TransportClosed),
        };
        match reply {
            Ok(result) => Ok(content::text_of(&self.scrubbed(&result)?)),
            Err(ServiceError::McpError(error)) => {
                Ok(Err(shorten(&self.scrubber.text(&*error.message), MAX_MESSAGE)))
            }
            Err(error) => Err(error.into()),
        }
    }

    pub(super) async fn close(mut self) {
        let _ = self.service.close_with_timeout(PARTING).await;
    }

    fn scrubbed(&self, message: &impl Serialize) -> Result<Value, Broken> {
        let mut value =
            serde_json::to_value(message).map_err(|error| Broken::Other(error.to_string()))?;
        scrub(&self.scrubber, &mut value);
        Ok(value)
    }
}

/// The parser's nesting limit bounds this recursion.
fn scrub(scrubber: &Scrubber, value: &mut Value) {
    match value {
        Value::String(text) => *text = scrubber.text(&*text),
        Value::Array(items) => items.iter_mut().for_each(|item| scrub(scrubber, item)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| scrub(scrubber, field));
            *fields = std::mem::take(fields)
                .into_iter()
                .map(|(key, field)| (scrubber.text(key), field))
                .collect();
        }
        _ => {}
    }
}

async fn attend(
    notices: &mut mpsc::Receiver<Notice>,
    listener: &dyn Listener,
    scrubber: &Scrubber,
) {
    let mut forms = 0;
    while let Some(notice) = notices.recv().await {
        match notice {
            Notice::Progress(text) => listener.progress(&shorten(&scrubber.text(text), 200)),
            Notice::Form { message, mut schema, reply } if forms < MAX_FORMS => {
                forms += 1;
                scrub(scrubber, &mut schema);
                let _ = reply.send(
                    listener.ask(shorten(&scrubber.text(message), MAX_MESSAGE), schema).await,
                );
            }
            Notice::Form { .. } => {}
        }
    }
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut capabilities = ClientCapabilities::default();
        capabilities.elicitation = Some(ElicitationCapability::new().with_form(Default::default()));
        ClientConfig::new(capabilities, Implementation::new("paddock", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(
        &self,
        progress: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        let total = progress.total.map(|total| format!(" of {total}")).unwrap_or_default();
        let message = progress.message.map(|message| format!(", {message}")).unwrap_or_default();
        let _ = self.0.try_send(Notice::Progress(format!("{}{total}{message}", progress.progress)));
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let (reply, replied) = oneshot::channel();
        if let ElicitRequestParams::FormElicitationParams { message, requested_schema, .. } =
            request
        {
            let schema = serde_json::to_value(requested_schema).unwrap_or_default();
            let _ = self.0.try_send(Notice::Form { message, schema, reply });
        } else {
            drop(reply);
        }
        Ok(match replied.await.unwrap_or(FormReply::Unanswered) {
            FormReply::Filled(values) => {
                ElicitResult::new(ElicitationAction::Accept).with_content(values)
            }
            FormReply::Declined => ElicitResult::new(ElicitationAction::Decline),
            FormReply::Unanswered => ElicitResult::new(ElicitationAction::Cancel),
        })
    }
}

impl From<ServiceError> for Broken {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::TransportSend(error) => Self::Transport(error),
            ServiceError::TransportClosed => Self::Other(format!(
                "it closed the connection, or sent over `limits.body_mb` or {MAX_REQUESTS} requests"
            )),
            ServiceError::McpError(error) => Self::Other(format!("it answered: {}", error.message)),
            ServiceError::UnexpectedResponse => {
                Self::Other("its answer is not of the kind asked for".to_owned())
            }
            other => Self::Other(other.to_string()),
        }
    }
}

impl Broken {
    /// Completes "the server failed: …". It is not yet scrubbed.
    pub(super) fn explain(&self) -> String {
        match self {
            Self::Transport(error) => error.error.to_string(),
            Self::Other(cause) => cause.clone(),
            Self::Stopped => "it did not answer in time".to_owned(),
        }
    }
}
