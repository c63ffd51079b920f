//! Puts a turn's asks to the operator's program, and then to the person at the editor.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema::{
    Diff, PermissionOption, PermissionOptionKind, RequestPermissionOutcome,
    RequestPermissionRequest, SessionUpdate, ToolCall, ToolCallContent, ToolCallStatus,
    ToolCallUpdate, ToolCallUpdateFields,
};
use anyhow::Result;
use async_trait::async_trait;
use paddock_agent::run::{Answer, Ask, Choice};
use paddock_agent::{Approver, Recorder};
use paddock_harness::ApprovalView;
use paddock_harness::approval::{Approvers, Contents, Style, this_user};
use paddock_harness::text::{inert, inert_line};
use paddock_harness::view::stream::{call_id, shows};
use paddock_harness::workspace::Workspace;
use paddock_policy::{ChangeKind, GuestPath};

use super::updates::{Editor, code, title};

pub(super) struct Asker {
    operator: Approvers,
    workspace: Arc<Workspace>,
    editor: Editor,
}

impl Asker {
    pub(super) fn new(workspace: &Arc<Workspace>, editor: Editor) -> Self {
        Self { operator: Approvers::new(workspace, None), workspace: Arc::clone(workspace), editor }
    }

    async fn ask(&self, recorder: &Recorder, ask: &Ask) -> Result<Option<Choice>> {
        let view = ApprovalView::of_live(recorder, ask).await?;
        let mut offered =
            vec![("once", "Allow once", PermissionOptionKind::AllowOnce, Choice::Once)];
        if !view.scopes.is_empty() {
            offered.push((
                "run",
                "Allow for this turn",
                PermissionOptionKind::AllowAlways,
                Choice::Run,
            ));
            offered.push((
                "always",
                "Always allow",
                PermissionOptionKind::AllowAlways,
                Choice::Always,
            ));
        }
        offered.push(("no", "Reject", PermissionOptionKind::RejectOnce, Choice::No(None)));
        let options =
            offered.iter().map(|(id, name, kind, _)| PermissionOption::new(*id, *name, *kind));

        // An ask that is about no call which the editor has is shown as a call of its own.
        let call = ask.call().filter(|call| recorder.read(|run| shows(run, *call)));
        let call = call.map(|call| call_id(recorder.id(), call));
        let (id, headline) =
            (call.clone().unwrap_or_else(|| ask.id.clone()), title(&view.headline()));
        if call.is_none() {
            self.editor.send(SessionUpdate::ToolCall(ToolCall::new(id.clone(), &headline)));
        }
        let content = self.content(&view, &ApprovalView::contents(recorder, ask).await?);
        let shown = ToolCallUpdate::new(
            id.clone(),
            ToolCallUpdateFields::new().title(headline).content(content),
        );
        let request =
            RequestPermissionRequest::new(self.editor.session.clone(), shown, options.collect());
        let RequestPermissionOutcome::Selected(selected) =
            self.editor.connection.send_request(request).block_task().await?.outcome
        else {
            return Ok(None);
        };
        let choice = offered
            .into_iter()
            .find(|(id, ..)| *id == &*selected.option_id.0)
            .map(|(.., choice)| choice);
        if call.is_none() {
            let is_yes = choice.as_ref().is_some_and(|it| !matches!(it, Choice::No(_)));
            let status = if is_yes { ToolCallStatus::Completed } else { ToolCallStatus::Failed };
            self.editor.update(id, ToolCallUpdateFields::new().status(status));
        }
        Ok(choice)
    }

    /// The ask in words, and a diff for each text file. The words hold the whole diff too if the
    /// editor's would leave anything out: a move, a deletion, bytes, or characters that cannot be seen.
    fn content(&self, view: &ApprovalView, contents: &[Contents]) -> Vec<ToolCallContent> {
        let text = |bytes: &Option<Vec<u8>>| bytes.clone().map(String::from_utf8).transpose().ok();
        let is_plain = |it: &Contents| {
            let is_visible = |bytes| {
                text(bytes)
                    .is_some_and(|it| it.is_none_or(|it| !it.contains('\r') && inert(&it) == it))
            };
            let is_written = matches!(it.change.kind, ChangeKind::Created | ChangeKind::Changed);
            let path = it.change.path.as_str();
            is_written
                && !it.change.folder
                && inert_line(path) == path
                && is_visible(&it.old)
                && is_visible(&it.new)
        };
        let words = match contents.iter().all(is_plain) {
            true => {
                let paths = contents.iter().map(|it| format!("\n  Writes {}", it.change.path));
                let brief = view.styled(Style { headline: str::to_owned, diff: |_| String::new() });
                brief.to_string() + &String::from_iter(paths)
            }
            false => view.to_string(),
        };
        let diffs = contents.iter().filter(|it| it.old != it.new).filter_map(
            |Contents { change, old, new }| {
                Some(
                    Diff::new(self.host_path(&change.path), text(new)?.unwrap_or_default())
                        .old_text(text(old)?)
                        .into(),
                )
            },
        );
        [code(&words)].into_iter().chain(diffs).collect()
    }

    fn host_path(&self, path: &GuestPath) -> PathBuf {
        let (root, config) = (&self.workspace.root, &self.workspace.config);
        let mounted = path
            .as_str()
            .split_once('/')
            .and_then(|(name, rest)| Some(config.mounts.get(name)?.join(rest)));
        root.join(mounted.unwrap_or_else(|| path.as_str().into()))
    }
}

#[async_trait]
impl Approver for Asker {
    async fn answer(&self, recorder: &Recorder, ask: &Ask) -> Option<Answer> {
        if let Some(answer) = self.operator.answer(recorder, ask).await {
            return Some(answer);
        }
        let warn = |error: &_| {
            self.workspace.reporter().warn(&format!("the editor gave no answer: {error:#}"))
        };
        let choice = self.ask(recorder, ask).await.inspect_err(warn).ok()??;
        Some(Answer { choice, by: this_user("editor") })
    }

    fn lifetime(&self) -> Duration {
        self.operator.lifetime()
    }
}
