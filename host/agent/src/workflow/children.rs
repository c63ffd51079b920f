//! Makes the calls of a tree meet the policy as those of one run would.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use paddock_policy::GuestPath;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::RwLock;

use super::{Move, SiblingCall};
use crate::gate::{Admission, Gate, Halt, Offer};
use crate::recorder::Recorder;
use crate::run::{Call, CallId, Event, Run};
use crate::store::StoreError;
use crate::validator::{Checked, Validator};

/// The children of one root.
#[derive(Default)]
pub(super) struct Children {
    members: Mutex<Vec<Arc<Recorder>>>,
    /// Calls that only read share it, and any other has it alone, as within one step of one run.
    /// No rule is then judged on an outcome, or a mark, that a sibling's effect is about to change.
    call_lock: Arc<RwLock<()>>,
}

impl Children {
    pub(super) fn add(&self, member: Arc<Recorder>) {
        self.members.lock().push(member);
    }

    pub(super) fn member(&self, number: usize) -> Arc<Recorder> {
        Arc::clone(&self.members.lock()[number])
    }

    /// Puts what the others have done and seen on the record of `own`, where a replay finds it.
    fn record_siblings(&self, own: &Recorder) {
        let (mut marks, told) = own.read(|run| (run.marks.clone(), run.family.told.clone()));
        let told: HashSet<_> = told.iter().map(|it| (&it.run, it.id, &it.call.status)).collect();
        let (mut marked, mut news) = (false, Vec::new());
        for other in self.members.lock().iter().filter(|other| other.id() != own.id()) {
            other.read(|run| {
                marked |= marks.absorb(&run.marks);
                let calls = run.calls.iter().filter_map(|call| {
                    Some((
                        call.began,
                        SiblingCall { run: run.id.clone(), id: call.id, call: call.past()? },
                    ))
                });
                news.extend(
                    calls.filter(|(_, it)| !told.contains(&(&it.run, it.id, &it.call.status))),
                );
            });
        }
        if marked {
            own.record(Event::Marked(marks));
        }
        if !news.is_empty() {
            news.sort_by_key(|(began, _)| *began);
            own.record(Event::Moved(Move::Told(news.into_iter().map(|(_, call)| call).collect())));
        }
    }
}

/// A read or a write guard of [`Children::call_lock`].
type Hold = Arc<dyn Send + Sync>;

/// How a child differs from a run that a person has given a task.
pub(super) struct ChildRun {
    /// What the index is searched for in place of its task, which is mostly framing. With `None`,
    /// the index is not searched.
    pub topic: Option<String>,
    /// Whether its answer may reach the user, and so is for the validators to check.
    pub public: bool,
}

/// The gate of one child.
pub(super) struct ChildGate<'a> {
    inner: Box<dyn Gate>,
    children: &'a Children,
    topic: Option<String>,
    validators: Vec<Validator>,
    /// Each call keeps its hold from its admission to its end.
    holds: Mutex<HashMap<CallId, Hold>>,
}

impl<'a> ChildGate<'a> {
    pub(super) fn new(
        inner: Box<dyn Gate>,
        children: &'a Children,
        ChildRun { topic, public }: ChildRun,
    ) -> Self {
        let mut validators = inner.validators().to_vec();
        validators.retain(|validator| public || validator.check != Checked::Answer);
        Self { inner, children, topic, validators, holds: Mutex::default() }
    }

    async fn lock_for(&self, tool: &str) -> Hold {
        // Calls that run together share one hold: a second would queue behind a waiting sibling,
        // which waits for the first. So do a call and those that its tool makes.
        let shared = self.holds.lock().values().next().cloned();
        let call_lock = Arc::clone(&self.children.call_lock);
        match shared {
            Some(hold) => hold,
            None if self.inner.may_overlap(tool, tool) => Arc::new(call_lock.read_owned().await),
            None => Arc::new(call_lock.write_owned().await),
        }
    }
}

#[async_trait]
impl Gate for ChildGate<'_> {
    fn offers(&self) -> Vec<Offer<'_>> {
        self.inner.offers()
    }

    fn offer(&self, name: &str) -> Option<Offer<'_>> {
        self.inner.offer(name)
    }

    async fn authorize(&self, call: Admission<'_>) -> Result<(), Halt> {
        let locking = call.cancel.run_until_cancelled(self.lock_for(call.tool));
        let hold = locking.await.ok_or(Halt::Waiting)?;
        // No sibling has acted since the caller of a nested call took the lock.
        if call.recorder.read(|run| run.callers(call.id).next().is_none()) {
            self.children.record_siblings(call.recorder);
        }
        self.inner.authorize(call).await?;
        self.holds.lock().insert(call.id, hold);
        Ok(())
    }

    async fn foresee(&self, call: Admission<'_>) -> Result<(), StoreError> {
        self.children.record_siblings(call.recorder);
        self.inner.foresee(call).await
    }

    async fn execute(&self, call: Admission<'_>) -> Result<(), StoreError> {
        let executed = self.inner.execute(call).await;
        self.holds.lock().remove(&call.id);
        executed
    }

    fn relative_paths(&self, tool: &str, arguments: &Value) -> Option<Value> {
        self.inner.relative_paths(tool, arguments)
    }

    fn may_overlap(&self, earlier: &str, later: &str) -> bool {
        self.inner.may_overlap(earlier, later)
    }

    fn changed_inputs(&self, call: &Call) -> Vec<GuestPath> {
        self.inner.changed_inputs(call)
    }

    fn changed_inputs_of_each(&self, calls: &[&Call]) -> Vec<Vec<GuestPath>> {
        self.inner.changed_inputs_of_each(calls)
    }

    fn read_skill(&self, run: &Run, name: &str, file: Option<&str>) -> Result<String, String> {
        self.inner.read_skill(run, name, file)
    }

    fn validators(&self) -> &[Validator] {
        &self.validators
    }

    async fn retrieve(&self, recorder: &Recorder, query: &str) {
        if let Some(topic) = &self.topic {
            let task = recorder.read(|run| run.start.goal.to_string());
            self.inner.retrieve(recorder, &query.replacen(&task, topic, 1)).await;
        }
    }
}
