//! Checks a stage or a subtask before it runs.

use super::Job;
use super::flaw::{Flaw, find_tool};
use crate::gate::Offer;

const MAX_ID_CHARACTERS: usize = 40;

impl Job {
    /// What is wrong with it, given the jobs listed before it and the tools on offer.
    pub(super) fn flaws(&self, id_key: &str, earlier: &[Self], tools: &[Offer<'_>]) -> Vec<Flaw> {
        let (id, mut flaws) = (&self.id, Vec::new());
        if id.trim().is_empty() || id.chars().count() > MAX_ID_CHARACTERS {
            let message = format!("`{id_key}` must have 1 to {MAX_ID_CHARACTERS} characters");
            flaws.push(Flaw::new(id_key, message));
        } else if earlier.iter().any(|other| other.id == *id) {
            flaws.push(Flaw::new(id_key, format!("`{id}` is used twice; rename one of them")));
        }
        if self.instruction.trim().is_empty() {
            flaws
                .push(Flaw::new("instruction", "the instruction is empty; say what is to be done"));
        }
        for (index, name) in self.tools.iter().flatten().enumerate() {
            flaws.extend(
                find_tool(name, tools).err().map(|it| Flaw::new(format!("tools/{index}"), it)),
            );
        }
        let of_check = self.check.flaws(self.tools.as_deref(), tools);
        flaws.extend(of_check.into_iter().map(|flaw| flaw.under("check")));
        flaws
    }
}
