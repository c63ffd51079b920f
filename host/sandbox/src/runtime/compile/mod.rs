//! Everything that parses an untrusted file, and the process that it is confined to.

mod checkpoints;
mod child;
mod outline;
mod preview1;
mod proposals;

use wasmtime::Engine;
use wasmtime::component::Component;

use super::cache::Cache;
use super::{Compiler, Isolation, LoadError, Options, Source, blocking, engines};

pub use child::{compile_child_main, is_compile_child};
pub(super) use outline::Outline;

/// Turns a file into an artifact: its [`Outline`] and native code.
pub(super) async fn run(
    source: &Source,
    isolation: Isolation,
    options: &Options,
    cache: &Cache,
) -> Result<Vec<u8>, LoadError> {
    match &options.compiler {
        Compiler::Child { program, args } => {
            child::run(program, args, source, options, cache.scratch()?.path()).await
        }
        Compiler::InProcess if isolation == Isolation::Process => {
            Err(LoadError::host("a plugin that runs in a worker needs `Compiler::Child`"))
        }
        Compiler::InProcess => {
            let source = source.clone();
            blocking(move || compile(source.bytes())).await
        }
    }
}

fn compile(wasm: &[u8]) -> Result<Vec<u8>, LoadError> {
    check_framing(wasm)?;
    let types = proposals::validate(wasm)?;
    let adapt = || preview1::adapt(wasm, types.as_ref());
    let adapted = wasmparser::Parser::is_core_wasm(wasm).then(adapt).transpose()?;
    let wasm = adapted.as_deref().unwrap_or(wasm);
    let engine = Engine::new(&engines::config()).map_err(LoadError::host)?;
    let checked = checkpoints::insert(wasm).map_err(wasmtime::Error::new);
    let component = checked
        .and_then(|it| Component::from_binary(&engine, &it))
        .map_err(|error| LoadError::invalid("it cannot be compiled", error))?;
    // Here too, so that a hostile set of imports is first checked under the child's limits.
    super::host::link(&component)?;
    Outline::of(&component, wasm)?.pack(&component.serialize().map_err(LoadError::host)?)
}

/// Tells a broken copy from a file that is whole but wrong.
fn check_framing(wasm: &[u8]) -> Result<(), LoadError> {
    wasmparser::Parser::new(0).parse_all(wasm).try_for_each(|payload| payload.map(drop)).map_err(
        |error| LoadError::invalid("it is cut short or damaged; build or copy it again", error),
    )
}
