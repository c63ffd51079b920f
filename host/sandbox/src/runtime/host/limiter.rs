//! One budget for all of a guest's memories and tables, and for the heap of its exceptions.

use wasmtime::{ResourceLimiter, Result, bail};

use crate::runtime::MIB;

/// Core instances in one component.
pub(in crate::runtime) const MAX_INSTANCES: u32 = 256;
/// Elements in one table.
pub(in crate::runtime) const MAX_TABLE_ELEMENTS: usize = 250_000;
const MAX_MEMORIES: usize = 16;
const MAX_TABLES: usize = 64;

pub(in crate::runtime) struct Limiter {
    pub limit_mb: u32,
    used: usize,
    refused: bool,
}

impl Limiter {
    pub(super) fn new(limit_mb: u32) -> Self {
        Self { limit_mb, used: 0, refused: false }
    }

    /// The budget in bytes.
    fn limit(&self) -> usize {
        (self.limit_mb as usize).saturating_mul(MIB)
    }

    /// Whether the guest was ever refused memory.
    pub(in crate::runtime) fn has_refused(&self) -> bool {
        self.refused
    }

    /// Pays for growth that is `possible` within the guest's own declared maximum. A refusal is not
    /// a trap, since a guest may collect its garbage and go on.
    fn charge(&mut self, bytes: usize, possible: bool) -> bool {
        let used = self.used.saturating_add(bytes);
        let fits = used <= self.limit();
        self.refused |= !fits;
        if fits && possible {
            self.used = used;
        }
        fits && possible
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, now: usize, wanted: usize, max: Option<usize>) -> Result<bool> {
        Ok(self.charge(wanted.saturating_sub(now), max.is_none_or(|max| wanted <= max)))
    }

    fn table_growing(&mut self, now: usize, wanted: usize, max: Option<usize>) -> Result<bool> {
        if wanted > MAX_TABLE_ELEMENTS {
            bail!("it wants a table of {wanted} elements, and the limit is {MAX_TABLE_ELEMENTS}");
        }
        let bytes = wanted.saturating_sub(now) * size_of::<usize>();
        Ok(self.charge(bytes, max.is_none_or(|max| wanted <= max)))
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
