//! The conversations of `memory.type: in-memory`, which end with the process.

use std::collections::HashMap;

use paddock_agent::run::Run;
use paddock_store::Session;
use parking_lot::Mutex;

/// Each conversation by its name, with the id of the run behind each of its turns.
#[derive(Default)]
pub(super) struct InMemorySessions(Mutex<HashMap<String, (Session, Vec<String>)>>);

impl InMemorySessions {
    pub(super) fn get(&self, name: &str) -> Session {
        self.0.lock().get(name).map(|(session, _)| session.clone()).unwrap_or_default()
    }

    /// Adds the turn that `run` was, and keeps the latest `turns`.
    pub(super) fn add(&self, name: &str, run: &Run, turns: usize) {
        let mut sessions = self.0.lock();
        let (session, runs) = sessions.entry(name.to_owned()).or_default();
        // A run that was resumed replaces the partial answer that it had stopped with.
        if let Some(earlier) = runs.iter().position(|id| *id == run.id) {
            runs.remove(earlier);
            session.turns.remove(earlier);
        }
        session.add(run, turns);
        runs.extend(run.answer().map(|_| run.id.clone()));
        runs.drain(..runs.len().saturating_sub(turns));
    }
}
