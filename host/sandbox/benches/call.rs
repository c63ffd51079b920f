//! What the sandbox adds to a call: the same guest under bare wasmtime and under Paddock.
//!
//! Each call makes a store, instantiates the probe in it, and has it echo a word.

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use paddock_sandbox::NoAccess;
use paddock_sandbox::runtime::{Call, Clock, Compiler, Options, Sandbox, Source};
use serde_json::json;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker, ResourceTable};
use wasmtime::error::Context;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Result, Store};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{
    Error as HttpError, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks,
    WasiHttpView,
};

const ROUNDS: usize = 20;
const CALLS_PER_ROUND: usize = 1000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let source = Source::read(&root.join("tests/guests/built/probe.wasm"))?;
    let home = tempfile::tempdir()?;
    let sandbox = Sandbox::new(Options::new(home.path().join("cache"), Compiler::InProcess))?;
    let (plugin, bare) = (sandbox.load(&source).await?, Bare::new(source.bytes())?);
    let guard = Arc::new(NoAccess);
    let sandboxed = async || {
        let clock = Clock::new(Duration::from_secs(30));
        let call = Call::new("echo", json!({ "text": "hello" }), guard.clone(), clock);
        Ok(plugin.call(call).await.result?.output)
    };

    // In turns, so that a busy spell on the machine hits both alike.
    let (mut bare_times, mut sandboxed_times) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        measure(&mut bare_times, async || bare.echo().await).await?;
        measure(&mut sandboxed_times, &sandboxed).await?;
    }
    let (bare, sandboxed) = (median_micros(bare_times), median_micros(sandboxed_times));
    println!("bare pooled wasmtime  {bare:6.1} µs");
    println!("paddock-sandbox       {sandboxed:6.1} µs  ({:.2}×)", sandboxed / bare);
    Ok(())
}

async fn measure(times: &mut Vec<Duration>, call: impl AsyncFn() -> Result<String>) -> Result<()> {
    for _ in 0..CALLS_PER_ROUND {
        let start = Instant::now();
        let output = black_box(call().await?);
        times.push(start.elapsed());
        assert_eq!(output, "hello");
    }
    Ok(())
}

fn median_micros(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e6
}

/// Stock WASI on a pool, with no limits, deadline or guard.
struct Bare {
    pre: InstancePre<State>,
    call: ComponentExportIndex,
}

#[derive(Default)]
struct State {
    wasi: WasiCtx,
    http: WasiHttpCtx,
    hooks: Offline,
    table: ResourceTable,
}

impl Bare {
    fn new(wasm: &[u8]) -> Result<Self> {
        let mut pool = PoolingAllocationConfig::new();
        pool.linear_memory_keep_resident(2 << 20)
            .table_keep_resident(64 << 10)
            .pagemap_scan(Enabled::Auto);
        let engine = Engine::new(Config::new().allocation_strategy(pool))?;
        let component = Component::from_binary(&engine, wasm)?;
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        let tools = component.get_export_index(None, "paddock:plugin/tools@0.1.0");
        let call = component.get_export_index(tools.as_ref(), "call").context("no `call`")?;
        Ok(Self { pre: linker.instantiate_pre(&component)?, call })
    }

    async fn echo(&self) -> Result<String> {
        let mut store = Store::new(self.pre.engine(), State::default());
        let instance = self.pre.instantiate_async(&mut store).await?;
        let call =
            instance.get_typed_func::<_, (Result<String, String>,)>(&mut store, self.call)?;
        let (answer,) = call.call_async(&mut store, ("echo", r#"{"text":"hello"}"#)).await?;
        answer.map_err(wasmtime::Error::msg)
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for State {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, hooks: &mut self.hooks, table: &mut self.table }
    }
}

#[derive(Default)]
struct Offline;

type Pending<T> = Box<dyn Future<Output = Result<T, HttpError>> + Send>;

impl WasiHttpHooks for Offline {
    fn send_request(
        &mut self,
        _: http::Request<WasiBody>,
        _: Option<RequestOptions>,
        _: Pending<()>,
    ) -> Pending<(http::Response<WasiBody>, Pending<()>)> {
        Box::new(async { Err(HttpError::HttpRequestDenied) })
    }
}
