//! Wasmtime, configured: one engine with a pool of instances, and one for whatever overflows it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use tokio::sync::Semaphore;
use wasmtime::{
    Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails, WasmFeatures,
};

use super::host::limiter::{MAX_INSTANCES, MAX_TABLE_ELEMENTS};
use super::ticker::Ticker;
use super::{KIB, MIB};

/// What compilers emit today. `docs/security.md` says why each is safe, and why the rest are off.
pub(super) const PROPOSALS: WasmFeatures = WasmFeatures::FLOATS
    .union(WasmFeatures::MUTABLE_GLOBAL)
    .union(WasmFeatures::SATURATING_FLOAT_TO_INT)
    .union(WasmFeatures::SIGN_EXTENSION)
    .union(WasmFeatures::REFERENCE_TYPES)
    .union(WasmFeatures::MULTI_VALUE)
    .union(WasmFeatures::BULK_MEMORY)
    .union(WasmFeatures::SIMD)
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::EXTENDED_CONST)
    .union(WasmFeatures::MULTI_MEMORY)
    .union(WasmFeatures::EXCEPTIONS)
    // This is only the heap that exceptions live in. Structs and arrays are `GC`, which stays off.
    .union(WasmFeatures::GC_TYPES)
    .union(WasmFeatures::COMPONENT_MODEL);

const MEMORIES_PER_SLOT: u32 = 2;
const TABLES_PER_SLOT: u32 = 8;

/// What all plugins in one process share.
pub(super) struct Engines {
    /// `None` where the address space cannot be reserved.
    pub(super) pooled: Option<Engine>,
    pub(super) on_demand: Engine,
    /// A permit guarantees that `pooled` has room for any component that it accepted.
    pub(super) slots: Arc<Semaphore>,
    pub(super) ticker: Ticker,
    compatibility: String,
}

impl Engines {
    /// Starts them, with `slots` instances in the pool.
    pub(super) fn start(slots: u32) -> wasmtime::Result<Self> {
        let on_demand = Engine::new(&config())?;
        let pooled = Engine::new(config().allocation_strategy(pool(slots)))
            .inspect_err(|error| tracing::debug!(%error, "running without an instance pool"))
            .ok();
        let mut hasher = DefaultHasher::new();
        on_demand.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self {
            ticker: Ticker::start(pooled.iter().chain([&on_demand]).cloned().collect())?,
            pooled,
            on_demand,
            slots: Semaphore::new(slots as usize).into(),
            compatibility: format!("{:016x}", hasher.finish()),
        })
    }

    /// Differs between engines that cannot run each other's code.
    pub(super) fn compatibility(&self) -> &str {
        &self.compatibility
    }
}

/// The settings that compiling and running must agree on.
pub(super) fn config() -> Config {
    let mut config = Config::new();
    config
        .wasm_features(WasmFeatures::all(), false)
        .wasm_features(PROPOSALS, true)
        .epoch_interruption(true)
        .max_wasm_stack(MIB)
        .async_stack_size(3 * MIB)
        // Nothing shows a guest's backtrace, so nothing is spent on one.
        .wasm_backtrace_max_frames(None)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .generate_address_map(false);
    config
}

/// Sized for interpreters, which link dozens of modules and have large function tables.
fn pool(slots: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_stacks(slots)
        .total_core_instances(slots * MAX_INSTANCES)
        .max_core_instances_per_component(MAX_INSTANCES)
        .total_gc_heaps(slots)
        // The heap of a guest that uses exceptions is one more memory from the pool.
        .total_memories(slots * (MEMORIES_PER_SLOT + 1))
        .max_memories_per_component(MEMORIES_PER_SLOT)
        .max_memories_per_module(MEMORIES_PER_SLOT)
        .total_tables(slots * TABLES_PER_SLOT)
        .max_tables_per_component(TABLES_PER_SLOT)
        .max_tables_per_module(TABLES_PER_SLOT)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(16 * MIB)
        .max_component_instance_size(64 * MIB)
        .linear_memory_keep_resident(2 * MIB)
        .table_keep_resident(64 * KIB)
        .pagemap_scan(Enabled::Auto);
    pool
}
