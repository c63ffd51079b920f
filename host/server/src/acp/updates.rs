//! What an editor is told of a session. It reads text as Markdown, so all but the model's own is set as code.

use agent_client_protocol::Client;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentChunk, SessionId, SessionNotification, SessionUpdate, ToolCall, ToolCallContent,
    ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use paddock_agent::run::{CallStatus, Event, Run};
use paddock_harness::text::{inert_block, inert_line};
use paddock_harness::view::stream::{Stream, StreamEvent, call_id, shows};

/// How many characters of a result are shown.
const MAX_RESULT: usize = 16_000;

/// The editor's end of one session.
#[derive(Clone)]
pub(super) struct Editor {
    pub connection: ConnectionTo<Client>,
    pub session: SessionId,
}

impl Editor {
    pub(super) fn new(connection: ConnectionTo<Client>, session: SessionId) -> Self {
        Self { connection, session }
    }

    /// An editor that has gone is noticed where its messages end.
    pub(super) fn send(&self, update: SessionUpdate) {
        let _ = self
            .connection
            .send_notification(SessionNotification::new(self.session.clone(), update));
    }

    /// Adds Paddock's own words to the agent's message.
    pub(super) fn note(&self, text: &str) {
        self.say(format!("\n\n{}\n", inert_block(text, 4)));
    }

    /// Shows what follows from `event`, which has led to `run`.
    pub(super) fn observe(&self, stream: &mut Stream, run: &Run, event: &Event) {
        if let Event::Began(call, _) = event
            && shows(run, *call)
        {
            self.update(
                call_id(&run.id, *call),
                ToolCallUpdateFields::new().status(ToolCallStatus::InProgress),
            );
        }
        stream.observe(run, event).into_iter().for_each(|event| self.show(event));
    }

    pub(super) fn show(&self, event: StreamEvent) {
        match event {
            StreamEvent::Text { text } => self.say(text),
            // The protocol cannot take text back.
            StreamEvent::Withdrawn => self.note("The text above is withdrawn."),
            StreamEvent::Call { id, tool, args, .. } => {
                let subject =
                    ["path", "command", "url", "query"].iter().find_map(|key| args[key].as_str());
                let call =
                    ToolCall::new(id, title(&format!("{tool} {}", subject.unwrap_or_default())));
                self.send(SessionUpdate::ToolCall(call.kind(kind(&tool)).raw_input(args)));
            }
            StreamEvent::Result { id, status, text } => {
                let status = if status == CallStatus::Ok {
                    ToolCallStatus::Completed
                } else {
                    ToolCallStatus::Failed
                };
                let more = if text.chars().nth(MAX_RESULT).is_some() { "…" } else { "" };
                let content = vec![code(&format!("{text:.MAX_RESULT$}{more}"))];
                self.update(id, ToolCallUpdateFields::new().status(status).content(content));
            }
            _ => {}
        }
    }

    pub(super) fn update(&self, call: String, fields: ToolCallUpdateFields) {
        self.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(call, fields)));
    }

    fn say(&self, text: String) {
        self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into())));
    }
}

/// `text` as a short span of code.
pub(super) fn title(text: &str) -> String {
    format!("`{:.200}`", inert_line(text.trim()).replace('`', "'"))
}

/// `text` as a block of code.
pub(super) fn code(text: &str) -> ToolCallContent {
    inert_block(text, 4).into()
}

/// It only picks an icon.
fn kind(tool: &str) -> ToolKind {
    match tool {
        "read_file" | "list_files" => ToolKind::Read,
        "write_file" | "edit_file" => ToolKind::Edit,
        "delete_file" => ToolKind::Delete,
        "move_file" => ToolKind::Move,
        "search_files" | "search_notes" => ToolKind::Search,
        "run_shell" => ToolKind::Execute,
        "fetch_url" => ToolKind::Fetch,
        _ => ToolKind::Other,
    }
}
