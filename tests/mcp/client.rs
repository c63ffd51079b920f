//! A client of either generation, with a person who always gives the same answer.

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientConfig, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationCapability, ProtocolVersion,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService,
};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::Value;
use tempfile::NamedTempFile;
use tokio::process::{Child, Command};
use tokio::sync::Notify;

use crate::support::Workspace;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Generation {
    Handshake,
    July2026,
}

pub(crate) const GENERATIONS: [Generation; 2] = [Generation::Handshake, Generation::July2026];

/// The client's side of the conversation.
#[derive(Clone, Default)]
pub(crate) struct Person {
    /// `None`: the client has no elicitation.
    answer: Option<ElicitationAction>,
    shown: Arc<Mutex<Vec<String>>>,
    pub list_changed: Arc<Notify>,
}

impl ClientHandler for Person {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.capabilities.elicitation = self.answer.as_ref().map(|_| ElicitationCapability::new());
        info
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let ElicitRequestParams::FormElicitationParams { message, .. } = request else {
            panic!("not a form: {request:?}")
        };
        self.shown.lock().unwrap().push(message);
        Ok(ElicitResult::new(self.answer.clone().unwrap())
            .with_content(serde_json::json!({ "allow": "yes" })))
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.list_changed.notify_one();
    }
}

/// A running `paddock mcp` and the session with it.
pub(crate) struct Client {
    pub session: RunningService<RoleClient, Person>,
    stderr: NamedTempFile,
    _server: Child,
}

impl Client {
    /// One with a handshake and no elicitation.
    pub(crate) async fn of(workspace: &Workspace) -> Self {
        Self::start(workspace, Generation::Handshake, None).await
    }

    pub(crate) async fn start(
        workspace: &Workspace,
        generation: Generation,
        answer: Option<ElicitationAction>,
    ) -> Self {
        let stderr = NamedTempFile::new().unwrap();
        let mut command = Command::from(workspace.command(["mcp"]));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.reopen().unwrap());
        let mut server = command.kill_on_drop(true).spawn().unwrap();
        let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
        let lifecycle = match generation {
            Generation::Handshake => ClientLifecycleMode::Initialize,
            Generation::July2026 => ClientLifecycleMode::Discover {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            },
        };
        let person = Person { answer, ..Person::default() };
        let session = person.serve_with_lifecycle(pipes, lifecycle).await.unwrap();
        Self { session, stderr, _server: server }
    }

    pub(crate) async fn call(&self, tool: &str, args: Value) -> Reply {
        Reply(self.session.call_tool(request(tool, args)).await.unwrap())
    }

    pub(crate) async fn tools(&self) -> Vec<String> {
        let tools = self.session.list_all_tools().await.unwrap();
        tools.into_iter().map(|tool| tool.name.into_owned()).collect()
    }

    /// The forms that the person has seen.
    pub(crate) fn shown(&self) -> Vec<String> {
        self.session.service().shown.lock().unwrap().clone()
    }

    pub(crate) fn stderr(&self) -> String {
        std::fs::read_to_string(self.stderr.path()).unwrap()
    }
}

pub(crate) fn request(tool: &str, args: Value) -> CallToolRequestParams {
    CallToolRequestParams::new(tool.to_owned()).with_arguments(args.as_object().unwrap().clone())
}

#[derive(Debug)]
pub(crate) struct Reply(pub CallToolResult);

impl Reply {
    pub(crate) fn is_ok(&self) -> bool {
        self.0.is_error == Some(false)
    }

    #[track_caller]
    pub(crate) fn output(&self) -> &str {
        assert!(self.is_ok(), "{self:?}");
        self.text()
    }

    #[track_caller]
    pub(crate) fn error(&self) -> &str {
        assert!(!self.is_ok(), "{self:?}");
        self.text()
    }

    /// The id in the command that it tells the user to run.
    #[track_caller]
    pub(crate) fn approval(&self) -> &str {
        let Some((_, rest)) = self.error().split_once("paddock approvals approve ") else {
            panic!("no approval in {self:?}")
        };
        rest.split_whitespace().next().unwrap()
    }

    fn text(&self) -> &str {
        &self.0.content[0].as_text().unwrap().text
    }
}
