//! Validates a file, and names the proposal that keeps it out.

use wasmparser::types::Types;
use wasmparser::{Validator, WasmFeatures};

use crate::runtime::LoadError;
use crate::runtime::engines::PROPOSALS;

/// Proposals that are off, with what to do about each. One that builds on another comes before it.
const REFUSED: [(WasmFeatures, &str, &str); 10] = [
    (
        WasmFeatures::LEGACY_EXCEPTIONS,
        "legacy exceptions (`try` and `catch`)",
        "build it with `-mllvm -wasm-use-legacy-eh=false`, or convert it with \
         `wasm-opt --translate-to-exnref`",
    ),
    (
        WasmFeatures::THREADS.union(WasmFeatures::SHARED_EVERYTHING_THREADS),
        "threads (shared memory or atomics)",
        "build it without `-pthread` and `+atomics`, for a target without `-threads` in its name",
    ),
    (
        WasmFeatures::CM_ASYNC
            .union(WasmFeatures::CM_ASYNC_STACKFUL)
            .union(WasmFeatures::CM_MORE_ASYNC_BUILTINS)
            .union(WasmFeatures::CM_THREADING)
            .union(WasmFeatures::CM_ERROR_CONTEXT),
        "component async (async functions, streams or futures)",
        "build it against WASI 0.2, with plain functions",
    ),
    (WasmFeatures::STACK_SWITCHING, "stack switching", "build it without continuations"),
    (
        WasmFeatures::GC.union(WasmFeatures::CM_GC).union(WasmFeatures::CUSTOM_DESCRIPTORS),
        "GC (structs and arrays)",
        "build it with a toolchain that keeps its objects in linear memory",
    ),
    (
        WasmFeatures::FUNCTION_REFERENCES,
        "typed function references",
        "build it without them; `wasm-opt --all-features` can bring them in",
    ),
    (
        WasmFeatures::MEMORY64.union(WasmFeatures::CM64),
        "64-bit memories or tables",
        "build it for wasm32",
    ),
    (
        WasmFeatures::RELAXED_SIMD,
        "relaxed SIMD",
        "build it with `simd128` and without `relaxed-simd`",
    ),
    (WasmFeatures::WIDE_ARITHMETIC, "wide arithmetic", "build it without `wide-arithmetic`"),
    (WasmFeatures::CUSTOM_PAGE_SIZES, "custom page sizes", "link it without `--page-size`"),
];

pub(super) fn validate(wasm: &[u8]) -> Result<Types, LoadError> {
    let under = |features| Validator::new_with_features(features).validate_all(wasm);
    let objection = match under(PROPOSALS) {
        Ok(types) => return Ok(types),
        Err(objection) => objection,
    };
    let mut features = WasmFeatures::all();
    under(features).map_err(|error| LoadError::invalid("it is not valid WebAssembly", error))?;
    for (proposal, name, cure) in REFUSED {
        features.remove(proposal);
        if under(features).is_err() {
            return Err(LoadError::Invalid(format!(
                "it uses {name}, a Wasm proposal that is off; {cure}"
            )));
        }
    }
    let summary = "it uses a Wasm proposal that is off; build it without what this names";
    Err(LoadError::invalid(summary, objection))
}
