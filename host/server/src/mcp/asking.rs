//! Puts a call's asks to the operator's program, and then to the person at the client.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use paddock_agent::run::{Answer, Ask, Choice, Run, Status};
use paddock_agent::{Approver, Form, FormAnswer, Recorder};
use paddock_harness::approval::{Approvers, this_user};
use paddock_harness::text::{inert_block, inert_line};
use paddock_harness::workspace::Workspace;
use paddock_harness::{ApprovalView, Reporter};
use paddock_store::hash_of;
use rmcp::model::{
    CallToolRequestParams, CancelledNotificationParam, ClientResult, ElicitRequest,
    ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema, InputRequest,
    InputRequiredResult, RequestId, ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{Peer, RoleServer};
use serde::Deserialize;
use serde_json::json;

/// The key of the one question in a round.
const QUESTION: &str = "approval";
/// The one field of its form.
const FIELD: &str = "allow";

/// Ties a reply to an ask that this process showed. Knowing the ask's id is not enough.
#[derive(Clone, Copy)]
pub(super) struct Seal([u8; 32]);

impl Seal {
    pub(super) fn new() -> Self {
        Self(rand::random())
    }

    fn on(&self, ask: &Ask) -> String {
        hash_of(json!([self.0, ask.id]))
    }
}

/// Who can answer the asks of one call.
pub(super) struct Asker {
    operator: Approvers,
    reporter: Arc<dyn Reporter>,
    client: Client,
    seal: Seal,
}

/// How the client can be asked.
enum Client {
    /// It shows no forms.
    NoForms,
    /// By a request, while the call waits.
    ByRequest(Peer<RoleServer>),
    /// By the call's result. It then makes the call again, with the reply.
    ByRound(Option<Reply>),
}

struct Reply {
    seal: String,
    result: Option<ElicitResult>,
}

impl Asker {
    pub(super) fn new(
        workspace: &Arc<Workspace>,
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        seal: Seal,
    ) -> Self {
        let elicitation = context.client_capabilities().and_then(|it| it.elicitation);
        let client = if !elicitation.is_some_and(|it| it.supports_form()) {
            Client::NoForms
        } else if context.protocol_version().is_some_and(|it| it.has_initialize()) {
            Client::ByRequest(context.peer.clone())
        } else {
            let result = request.input_responses.as_ref().and_then(|all| all.get(QUESTION));
            let result = result.and_then(|result| ElicitResult::deserialize(result).ok());
            Client::ByRound(request.request_state.clone().map(|seal| Reply { seal, result }))
        };
        Self {
            operator: Approvers::new(workspace, None),
            reporter: Arc::clone(workspace.reporter()),
            client,
            seal,
        }
    }

    /// Whether the call is the client's reply to `ask`.
    pub(super) fn is_reply_to(&self, ask: &Ask) -> bool {
        self.reply_to(ask).is_some()
    }

    /// The question to end this round with, if the run waits for one that was not just dismissed.
    pub(super) async fn next_round(
        &self,
        recorder: &Recorder,
    ) -> Result<Option<InputRequiredResult>> {
        let Client::ByRound(_) = self.client else { return Ok(None) };
        let awaited = |run: &Run| {
            let open = run.open_approvals().next().filter(|_| run.status() == Status::Waiting);
            open.map(|approval| approval.ask.clone())
        };
        let Some(ask) = recorder.read(awaited).filter(|ask| !self.is_reply_to(ask)) else {
            return Ok(None);
        };
        let question = InputRequest::Elicitation(form(recorder, &ask).await?);
        let questions = [(QUESTION.to_owned(), question)].into();
        Ok(Some(InputRequiredResult::new(Some(questions), Some(self.seal.on(&ask)))))
    }

    fn reply_to(&self, ask: &Ask) -> Option<&Reply> {
        let Client::ByRound(reply) = &self.client else { return None };
        reply.as_ref().filter(|reply| reply.seal == self.seal.on(ask))
    }
}

#[async_trait]
impl Approver for Asker {
    async fn answer(&self, recorder: &Recorder, ask: &Ask) -> Option<Answer> {
        // The operator's program had its turn in the round before.
        if let Some(reply) = self.reply_to(ask) {
            return answer(reply.result.as_ref()?);
        }
        if let Some(answer) = self.operator.answer(recorder, ask).await {
            return Some(answer);
        }
        let Client::ByRequest(peer) = &self.client else { return None };
        let warn = |error: &_| self.reporter.warn(&format!("the client gave no answer: {error:#}"));
        answer(&elicit(peer, recorder, ask).await.inspect_err(warn).ok()?)
    }

    async fn fill_in(&self, form: &Form) -> Option<FormAnswer> {
        // A round would end the call, and the server's question with it.
        let Client::ByRequest(peer) = &self.client else { return None };
        let request = ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: format!(
                "The MCP server `{}` asks:\n{}",
                inert_line(&form.server),
                inert_block(&form.message, 2)
            ),
            requested_schema: ElicitationSchema::deserialize(&form.schema).ok()?,
        });
        let result = show(peer, request).await.ok()?;
        match result.action {
            ElicitationAction::Accept => Some(FormAnswer::Filled(
                result.content.and_then(|it| it.as_object().cloned()).unwrap_or_default(),
            )),
            ElicitationAction::Decline => Some(FormAnswer::Declined),
            _ => None,
        }
    }

    fn lifetime(&self) -> Duration {
        self.operator.lifetime()
    }
}

/// A yes has to be chosen in a field, since some clients accept a form without showing it. The
/// field has no default, and its first choice is no.
async fn form(recorder: &Recorder, ask: &Ask) -> Result<ElicitRequest> {
    let mut view = ApprovalView::of_live(recorder, ask).await?;
    // A form has no way to remember a yes.
    view.scopes.clear();
    Ok(ElicitRequest::new(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message: format!("{view}\nChoose yes to allow it this once (approval {}).", ask.id),
        requested_schema: ElicitationSchema::deserialize(json!({
            "type": "object",
            "properties": { FIELD: { "type": "string", "title": "Allow it?", "enum": ["no", "yes"] } },
            "required": [FIELD],
        }))?,
    }))
}

/// A form that was dismissed, or accepted with nothing chosen, leaves the ask open.
fn answer(result: &ElicitResult) -> Option<Answer> {
    let chosen = result.content.as_ref().and_then(|content| content[FIELD].as_str());
    let choice = match (&result.action, chosen) {
        (ElicitationAction::Accept, Some("yes")) => Choice::Once,
        (ElicitationAction::Accept, Some("no")) | (ElicitationAction::Decline, _) => {
            Choice::No(None)
        }
        _ => return None,
    };
    Some(Answer { choice, by: this_user("MCP client") })
}

async fn elicit(peer: &Peer<RoleServer>, recorder: &Recorder, ask: &Ask) -> Result<ElicitResult> {
    tokio::time::timeout(time_left(ask), show(peer, form(recorder, ask).await?)).await?
}

async fn show(peer: &Peer<RoleServer>, form: ElicitRequest) -> Result<ElicitResult> {
    let request = ServerRequest::ElicitRequest(form);
    let sent = peer.send_cancellable_request(request, PeerRequestOptions::no_options()).await?;
    let mut shown = Shown { peer, request: Some(sent.id.clone()) };
    let response = sent.await_response().await;
    shown.request = None;
    match response? {
        ClientResult::ElicitResult(result) => Ok(result),
        _ => anyhow::bail!("its reply is not an accept, a decline or a cancel"),
    }
}

fn time_left(ask: &Ask) -> Duration {
    ask.expires.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default()
}

/// Takes a form off the client's screen once an answer would serve nothing.
struct Shown<'a> {
    peer: &'a Peer<RoleServer>,
    request: Option<RequestId>,
}

impl Drop for Shown<'_> {
    fn drop(&mut self) {
        if let Some(request) = self.request.take() {
            let (peer, notice) =
                (self.peer.clone(), CancelledNotificationParam::new(Some(request), None));
            tokio::spawn(async move { peer.notify_cancelled(notice).await });
        }
    }
}
