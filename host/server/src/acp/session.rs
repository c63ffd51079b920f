//! One conversation with an editor, turn by turn.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, EmbeddedResourceResource, SessionUpdate, StopReason,
    ToolCallStatus, ToolCallUpdateFields,
};
use anyhow::{Result, bail, ensure};
use paddock_agent::model::Stop;
use paddock_agent::run::{Run, Status};
use paddock_harness::harness::RunHooks;
use paddock_harness::view::stream::{Stream, call_id, shows};
use paddock_harness::{Harness, Task};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use url::Url;

use super::permission::Asker;
use super::updates::Editor;

pub(super) struct Session {
    harness: Mutex<Harness>,
    editor: Editor,
    /// Cancels the turn under way.
    turn: Mutex<Option<CancellationToken>>,
}

/// The one turn that a session has under way.
pub(super) struct Turn {
    session: Arc<Session>,
    cancel: CancellationToken,
}

impl Session {
    pub(super) fn new(harness: Harness, editor: Editor) -> Self {
        Self { harness: harness.into(), editor, turn: Mutex::default() }
    }

    /// Shows the editor the turns so far.
    pub(super) async fn replay(&self) -> Result<()> {
        let (harness, name) = (self.harness.lock().clone(), &*self.editor.session.0);
        ensure!(
            harness.session(name).await?.is_some(),
            "there is no such conversation; `paddock sessions list` has them"
        );
        for turn in harness.turns(name).await? {
            let (whole, records) = harness.runs().show(&turn.run_id, usize::MAX).await?;
            self.editor.send(SessionUpdate::UserMessageChunk(ContentChunk::new(
                whole.start.goal.to_string().into(),
            )));
            let (mut run, mut stream) =
                (Run::fold(turn.run_id, []), Stream::new(&harness.workspace().config));
            for record in &records {
                run.apply(record);
                self.editor.observe(&mut stream, &run, &record.event);
            }
        }
        Ok(())
    }

    pub(super) fn begin_turn(self: Arc<Self>, closing: &CancellationToken) -> Result<Turn> {
        let cancel = closing.child_token();
        match &mut *self.turn.lock() {
            Some(_) => bail!("this session is in the middle of a turn; wait for it, or cancel it"),
            free => *free = Some(cancel.clone()),
        }
        Ok(Turn { session: self, cancel })
    }

    pub(super) fn cancel(&self) {
        self.turn.lock().iter().for_each(CancellationToken::cancel);
    }
}

impl Turn {
    pub(super) async fn take(self, prompt: Vec<ContentBlock>) -> Result<StopReason> {
        let Session { harness, editor, .. } = &*self.session;
        let mut current = harness.lock().clone();
        current.refresh().await?;
        *harness.lock() = current.clone();
        let task = current.prepare(task(&current, prompt)?.session(&*editor.session.0)).await?;
        let driver = match task.begin(self.hooks(&current)).await {
            Err(_) if self.cancel.is_cancelled() => return Ok(StopReason::Cancelled),
            driver => driver?,
        };
        driver.drive().await?;
        driver.recorder.read(|run| conclude(editor, run))
    }

    fn hooks(&self, harness: &Harness) -> RunHooks {
        let (editor, stream) = (
            self.session.editor.clone(),
            Arc::new(Mutex::new(Stream::new(&harness.workspace().config))),
        );
        let (reader, pieces) = (editor.clone(), Arc::clone(&stream));
        RunHooks {
            approver: Arc::new(Asker::new(harness.workspace(), editor.clone())),
            observer: Arc::new(move |run, event| editor.observe(&mut stream.lock(), run, event)),
            listener: Arc::new(move |piece| reader.show(pieces.lock().append(piece))),
            cancel: self.cancel.clone(),
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *self.session.turn.lock() = None;
    }
}

/// A file that is linked is only named, for a tool to read. Text that comes along is not the user's words.
fn task(harness: &Harness, prompt: Vec<ContentBlock>) -> Result<Task> {
    let name = |uri: String| {
        let url = Url::parse(&uri).ok();
        let lines =
            url.as_ref().and_then(Url::fragment).map(|it| format!("#{it}")).unwrap_or_default();
        let file = url.and_then(|url| url.to_file_path().ok());
        let inside =
            file.as_ref().and_then(|file| file.strip_prefix(&harness.workspace().root).ok());
        inside.map_or(uri, |path| format!("{}{lines}", path.display()))
    };
    let (mut words, mut input) = (Vec::new(), Vec::new());
    for block in prompt {
        match block {
            ContentBlock::Text(text) => words.push(text.text),
            ContentBlock::ResourceLink(link) => words.push(name(link.uri)),
            ContentBlock::Resource(ref embedded)
                if let EmbeddedResourceResource::TextResourceContents(file) =
                    &embedded.resource =>
            {
                input.push(format!("{}\n{}", name(file.uri.clone()), file.text));
            }
            _ => bail!("Paddock takes only text; leave out the image, sound or binary file"),
        }
    }
    Ok(Task::new(words.join(" ")).with_input((!input.is_empty()).then(|| input.join("\n\n"))))
}

fn conclude(editor: &Editor, run: &Run) -> Result<StopReason> {
    let (id, error) = (&run.id, run.error().unwrap_or_default());
    let status = if run.status() == Status::Waiting {
        ToolCallStatus::Pending
    } else {
        ToolCallStatus::Failed
    };
    for (run, call) in run
        .tree_calls()
        .into_iter()
        .filter(|(run, call)| call.outcome.is_none() && shows(run, call.id))
    {
        editor.update(call_id(&run.id, call.id), ToolCallUpdateFields::new().status(status));
    }
    if run.holds_changes() && run.status() != Status::Waiting {
        editor.note(&format!(
            "Its changes are held, and none has landed. To go on from them: paddock resume {id}"
        ));
    }
    Ok(match run.status() {
        Status::Finished => StopReason::EndTurn,
        Status::Cancelled => {
            if run.tree().any(|run| run.open_approvals().next().is_some()) {
                editor.note(&format!(
                    "Its ask stays open, but nothing happens without: paddock resume {id}"
                ));
            }
            StopReason::Cancelled
        }
        Status::Waiting => {
            editor.note(&format!(
                "This turn waits. Answer with `paddock approvals`, and then: paddock resume {id}"
            ));
            StopReason::EndTurn
        }
        Status::Limit => {
            editor.note(error);
            let is_cut = run.steps.last().is_some_and(|step| step.reply.stop == Stop::Cut);
            if is_cut { StopReason::MaxTokens } else { StopReason::MaxTurnRequests }
        }
        _ => bail!("{error}"),
    })
}
