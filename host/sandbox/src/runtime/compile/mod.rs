//! Everything that parses an untrusted file, and the process that it is confined to.

mod checkpoints;
mod child;
mod module;
mod outline;

use std::ffi::OsString;
use std::path::PathBuf;

use wasmtime::Engine;
use wasmtime::component::Component;

pub use child::compile_child_main;
pub(super) use outline::Outline;

use super::cache::Cache;
use super::{LoadError, Options, Source, blocking, engines};

/// Where files are compiled.
#[derive(Clone, Debug)]
pub enum Compiler {
    /// In a child process with limits on time and memory, and none of our environment.
    Child {
        /// A program built with this version of this crate.
        program: PathBuf,
        /// The arguments that make it call [`compile_child_main`].
        args: Vec<OsString>,
    },
    /// On a thread, with no limits and no way to cancel. Only for files that you trust.
    InProcess,
}

/// Turns a file into an artifact: its [`Outline`] and native code.
pub(super) async fn run(
    source: &Source,
    options: &Options,
    cache: &Cache,
) -> Result<Vec<u8>, LoadError> {
    match &options.compiler {
        Compiler::Child { program, args } => {
            child::run(program, args, source, options, cache.scratch()?.path()).await
        }
        Compiler::InProcess => {
            let source = source.clone();
            blocking(move || compile(source.bytes())).await
        }
    }
}

fn compile(wasm: &[u8]) -> Result<Vec<u8>, LoadError> {
    check_framing(wasm)?;
    let adapted =
        wasmparser::Parser::is_core_wasm(wasm).then(|| module::adapt(wasm)).transpose()?;
    let wasm = adapted.as_deref().unwrap_or(wasm);
    let engine = Engine::new(&engines::config()).map_err(LoadError::host)?;
    let checked = checkpoints::insert(wasm).map_err(wasmtime::Error::new);
    let component =
        checked.and_then(|it| Component::from_binary(&engine, &it)).map_err(|error| {
            LoadError::invalid("it is not valid WebAssembly, or uses a proposal that is off", error)
        })?;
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
