//! Makes a component of a WASI preview 1 program.
//!
//! The adapter that translates its calls needs two pages of the program's memory. Left to itself
//! it takes them with `memory.grow`, but the allocators of Go and of older C libraries count every
//! page as theirs, and write over it. So both modules are rewritten: the adapter always uses the
//! last two pages, and the program is told that its memory ends before them.

mod adapter;
mod program;

use std::fmt::Display;

use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as PREVIEW1;
use wasmparser::types::TypesRef;
use wasmparser::{ExternalKind, Parser, Payload};
use wit_component::ComponentEncoder;

use crate::runtime::LoadError;
use crate::runtime::host::unknown_imports;

/// A page for the adapter's stack, and after it one for its state.
const ADAPTER_PAGES: i32 = 2;
/// Shifting by this turns pages into bytes.
const PAGE_BITS: i32 = 16;

/// `types` is what validating `module` gave.
pub(super) fn adapt(module: &[u8], types: TypesRef<'_>) -> Result<Vec<u8>, LoadError> {
    let ModuleInterface { starts, memory, foreign_imports } =
        ModuleInterface::of(module).map_err(invalid)?;
    if !starts {
        return Err(LoadError::Invalid(
            "it is a core module without `_start`, so neither a component nor a WASI preview 1 \
             program; build it for wasm32-wasip2 or with GOOS=wasip1, or wrap it with \
             `wasm-tools component new`"
                .to_owned(),
        ));
    }
    if !foreign_imports.is_empty() {
        return Err(unknown_imports(foreign_imports));
    }
    let program = program::rewrite(module, types, memory).map_err(invalid)?;
    let adapter = adapter::rewrite().map_err(LoadError::host)?;
    ComponentEncoder::default()
        .module(&program)
        .and_then(|encoder| encoder.adapter(PREVIEW1, &adapter)?.encode())
        .map_err(invalid)
}

fn invalid(cause: impl Display) -> LoadError {
    LoadError::invalid("it is not a valid WASI preview 1 program", cause)
}

/// What decides whether a module is a preview 1 program.
#[derive(Default)]
struct ModuleInterface {
    starts: bool,
    /// The index of the memory that it shares with the adapter.
    memory: Option<u32>,
    foreign_imports: Vec<String>,
}

impl ModuleInterface {
    fn of(module: &[u8]) -> wasmparser::Result<Self> {
        let mut surface = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        let import = import?;
                        if import.module != PREVIEW1 {
                            let name = format!("{}.{}", import.module, import.name);
                            surface.foreign_imports.push(name);
                        }
                    }
                }
                Payload::ExportSection(section) => {
                    for export in section {
                        let export = export?;
                        match (export.kind, export.name) {
                            (ExternalKind::Func, "_start") => surface.starts = true,
                            (ExternalKind::Memory, "memory" | "cm32p2_memory") => {
                                surface.memory = Some(export.index);
                            }
                            _ => {}
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(surface)
    }
}
