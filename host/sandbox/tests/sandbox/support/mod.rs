//! What the tests share: the probe guest, and a guard that records.

mod recorder;

use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use paddock_sandbox::Guard;
use paddock_sandbox::runtime::{
    Call, Clock, Compiler, Isolation, LoadError, Options, Plugin, Sandbox, Source, Success,
    is_worker, worker_main,
};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

pub(crate) use recorder::{Event, Recorder};

/// Long enough for a busy machine, for calls that are not about time.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(120);

#[allow(unsafe_code, reason = "code that runs before `main` is unsafe by definition")]
#[ctor::ctor(unsafe)]
fn work_if_worker() {
    if is_worker() {
        process::exit(i32::from(worker_main() != ExitCode::SUCCESS));
    }
}

/// This test binary, running nothing but the test that calls `compile_child_main`.
pub(crate) fn child_compiler() -> Compiler {
    let args = ["--exact", "runtime::compiler::only_a_sandbox_can_start_the_compiler"];
    Compiler::Child { program: std::env::current_exe().unwrap(), args: args.map(Into::into).into() }
}

/// A sandbox with the isolation that this binary tests.
pub(crate) fn open(mut options: Options) -> Result<Sandbox, LoadError> {
    if crate::ISOLATION == Isolation::Process && matches!(options.compiler, Compiler::InProcess) {
        options.compiler = child_compiler();
    }
    options.worker = Some(std::env::current_exe().unwrap());
    Ok(Sandbox::new(options)?.with_isolation(crate::ISOLATION))
}

/// A cache that outlives the process, so that the probe is compiled once.
pub(crate) fn shared_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("sandbox-cache")
}

/// A file in `tests/guests/built`, by its stem.
pub(crate) fn guest(name: &str) -> Source {
    let built = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/guests/built");
    Source::read(&built.join(name).with_extension("wasm")).unwrap()
}

/// The guest that does whatever its operations say.
pub(crate) async fn probe() -> &'static Plugin {
    static SANDBOX: LazyLock<Sandbox> =
        LazyLock::new(|| open(Options::new(shared_cache(), Compiler::InProcess)).unwrap());
    static PROBE: OnceCell<Plugin> = OnceCell::const_new();
    PROBE.get_or_init(|| async { SANDBOX.load(&guest("probe")).await.unwrap() }).await
}

/// A call of the probe's `run`. Set its `tree`, `limits` and so on before passing it on.
pub(crate) fn probe_call(guard: Arc<dyn Guard>, ops: Value) -> Call {
    Call::new("run", json!({ "ops": ops }), guard, Clock::new(TIMEOUT))
}

/// Runs a call of the probe that must succeed.
pub(crate) async fn succeed(call: Call) -> Success {
    probe().await.call(call).await.result.unwrap()
}

/// The array of `{"ok": value}` and `{"err": kind}` that the probe returned.
pub(crate) fn outcomes(success: &Success) -> Value {
    serde_json::from_str(&success.output).unwrap()
}
