//! The world as a guest finds it: the state behind its imports.

mod commands;
mod config;
mod console;
mod documents;
pub(super) mod limiter;
mod linker;
mod sockets;

use std::sync::Arc;

use rand::rngs::{SmallRng, StdRng};
use rand::{RngExt, SeedableRng};
use tokio::sync::mpsc::UnboundedSender;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};

use commands::Commands;
pub(super) use console::Console;
use limiter::Limiter;
pub(super) use linker::{imports, link, unknown_imports};
use sockets::Sockets;

use super::clock::GuestClock;
use super::extract::Extract;
use super::language::Language;
use super::{Call, Clock, MIB};
use crate::Guard;
use crate::files::{DOTTED_SCRATCH, Files, SCRATCH};
use crate::net::{Egress, Net};

/// Streams, timers, header lists and the like that a guest may hold, besides its open files.
const BASE_RESOURCES: usize = 1024;
/// A descriptor, two streams and their pollables.
const RESOURCES_PER_FILE: usize = 5;
/// The most random bytes in one request.
const MAX_RANDOM: usize = 4 * MIB;

/// The data of one store.
pub(super) struct Host {
    pub(super) limiter: Limiter,
    pub(super) console: Console,
    pub(super) output_bytes: usize,
    // Dropped before `table`, or a request body that is still being written would look complete.
    pub(super) net: Net,
    table: ResourceTable,
    wasi: WasiCtx,
    files: Files,
    sockets: Sockets,
    guard: Arc<dyn Guard>,
    clock: Clock,
    env: Vec<(String, String)>,
    documents: Option<Arc<dyn Extract>>,
    commands: Commands,
}

impl Host {
    pub(super) fn new(
        mut call: Call,
        console: Console,
        read_only: bool,
        egress: &Egress,
        halt: UnboundedSender<()>,
    ) -> Self {
        let wasi = wasi(&call, &console);
        let commands = Commands::take_from(&mut call);
        let scratch =
            call.scratch.then_some(if call.dotted_scratch { DOTTED_SCRATCH } else { SCRATCH });
        let Call { guard, limits, tree, secrets, clock, env, documents, .. } = call;
        let mut table = ResourceTable::new();
        table.set_max_capacity(BASE_RESOURCES + RESOURCES_PER_FILE * limits.open_files as usize);
        Self {
            limiter: Limiter::new(limits.memory_mb),
            console,
            output_bytes: limits.output_bytes(),
            table,
            wasi,
            files: Files::new(tree, guard.clone(), &limits, read_only, scratch),
            net: Net::new(egress, guard.clone(), secrets, &limits, halt),
            sockets: Sockets::new(guard.clone()),
            guard,
            clock,
            env,
            documents,
            commands,
        }
    }

    /// Keeps a runtime's search for its own files from counting as the plugin's refused reads.
    pub(super) fn running(self, language: Language) -> Self {
        self.files.reporter().pass_over(language.own_files());
        self
    }

    /// Closes whatever the guest left open.
    pub(super) fn into_files(self) -> Files {
        self.files
    }
}

fn wasi(call: &Call, console: &Console) -> WasiCtx {
    let mut random = StdRng::from_seed(call.seed);
    let mut builder = WasiCtx::builder();
    console.attach(&mut builder);
    builder
        .envs(&call.env)
        .initial_cwd("/")
        .wall_clock(GuestClock(call.clock.clone()))
        .monotonic_clock(GuestClock(call.clock.clone()))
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
