//! One list of tools for all the runs of an agent.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::gate::Gate;
use crate::model::ToolSpec;
use crate::run::same_json;

/// The tools that the latest run was offered. A server holds thousands of runs with the same ones.
#[derive(Default)]
pub(super) struct SharedTools(Mutex<Arc<[ToolSpec]>>);

impl SharedTools {
    /// The tools that `gate` offers.
    pub(super) fn of(&self, gate: &dyn Gate) -> Arc<[ToolSpec]> {
        let offers = gate.offers();
        let offered = || offers.iter().map(|offer| offer.signature.spec());
        let is_same = |(a, b): (&ToolSpec, &ToolSpec)| {
            (&a.name, &a.description) == (&b.name, &b.description)
                && same_json(&a.input_schema, &b.input_schema)
        };
        let mut latest = self.0.lock();
        if latest.len() != offers.len() || !latest.iter().zip(offered()).all(is_same) {
            *latest = offered().cloned().collect();
        }
        Arc::clone(&latest)
    }
}
