//! The world as a guest finds it: the state behind its imports.
//!
//! Nothing here can reach anything. It turns WASI into requests to the call's broker.

mod blank;
mod clocks;
mod config;
mod files;
pub(super) mod limiter;
mod linker;
mod output;
mod paddock;
mod sockets;

use std::sync::Arc;

use rand::rngs::{SmallRng, StdRng};
use rand::{RngExt, SeedableRng};
use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Store};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};

use clocks::GuestClock;
use limiter::Limiter;
pub(super) use linker::{imports, link, unknown_imports};
use output::Output;
use sockets::Sockets;

use super::MIB;
use super::job::{Input, Setup};
use super::message::{Broker, Stream};
use crate::net::{Net, Requests};

/// Streams, timers, header lists and the like that a guest may hold, besides its open files.
const BASE_RESOURCES: usize = 1024;
/// A descriptor, two streams and their pollables.
const RESOURCES_PER_FILE: usize = 5;
/// Handles that a guest may hold at once, those to its own resources included.
const MAX_HANDLES: usize = 50_000;
/// The most random bytes in one request.
const MAX_RANDOM: usize = 4 * MIB;

/// The data of one store.
pub(super) struct Host {
    pub(super) limiter: Limiter,
    pub(super) output_bytes: usize,
    // Dropped before `table`, or a request body that is still being written would look complete.
    pub(super) net: Net,
    table: ResourceTable,
    wasi: WasiCtx,
    broker: Arc<dyn Broker>,
    sockets: Sockets,
    env: Vec<(String, String)>,
    has_files: bool,
}

impl Host {
    pub(super) fn new(setup: Setup, broker: Arc<dyn Broker>, requests: Requests) -> Self {
        let Setup { limits, seed, env, input, has_files } = setup;
        let mut table = ResourceTable::new();
        table.set_max_capacity(BASE_RESOURCES + RESOURCES_PER_FILE * limits.open_files as usize);
        Self {
            limiter: Limiter::new(limits.memory_mb),
            output_bytes: limits.output_bytes(),
            net: Net::new(requests),
            table,
            wasi: wasi(&broker, seed, &env, input),
            sockets: Sockets(Arc::clone(&broker)),
            broker,
            env,
            has_files,
        }
    }

    pub(super) fn into_store(self, engine: &Engine) -> Store<Self> {
        let mut store = Store::new(engine, self);
        store.limiter(|host| &mut host.limiter);
        store.set_max_component_handles(MAX_HANDLES);
        store
    }
}

fn wasi(
    broker: &Arc<dyn Broker>,
    seed: [u8; 32],
    env: &[(String, String)],
    input: Input,
) -> WasiCtx {
    let mut random = StdRng::from_seed(seed);
    WasiCtx::builder()
        .args(&input.args)
        .stdin(MemoryInputPipe::new(input.stdin))
        .stdout(Output(Arc::clone(broker), Stream::Stdout))
        .stderr(Output(Arc::clone(broker), Stream::Stderr))
        .envs(env)
        .initial_cwd("/")
        .wall_clock(GuestClock(Arc::clone(broker)))
        .monotonic_clock(GuestClock(Arc::clone(broker)))
        .insecure_random_seed(random.random())
        .insecure_random(SmallRng::from_rng(&mut random))
        .secure_random(random)
        .max_random_size(MAX_RANDOM as u64)
        .build()
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Host {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        self.net.view(&mut self.table)
    }
}
