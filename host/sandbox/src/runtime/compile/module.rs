//! Makes a component of a WASI preview 1 program.

use std::convert::Infallible;
use std::fmt::Display;

use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME as PREVIEW1,
    WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as ADAPTER,
};
use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{ImportSection, Module};
use wasmparser::{ImportSectionReader, Parser, Payload};
use wit_component::ComponentEncoder;

use crate::runtime::LoadError;
use crate::runtime::host::unknown_imports;

pub(super) fn adapt(module: &[u8]) -> Result<Vec<u8>, LoadError> {
    let ModuleInterface { starts, foreign_imports } =
        ModuleInterface::of(module).map_err(invalid)?;
    if !starts {
        return Err(LoadError::Invalid(
            "it is a core module without `_start`, so neither a component nor a WASI preview 1 \
             program; build it for wasm32-wasip2, or wrap it with `wasm-tools component new`"
                .to_owned(),
        ));
    }
    if !foreign_imports.is_empty() {
        return Err(unknown_imports(foreign_imports));
    }
    let mut rewired = Module::new();
    ExactExit.parse_core_module(&mut rewired, Parser::new(0), module).map_err(invalid)?;
    ComponentEncoder::default()
        .module(rewired.as_slice())
        .and_then(|encoder| encoder.adapter(PREVIEW1, ADAPTER)?.encode())
        .map_err(invalid)
}

fn invalid(cause: impl Display) -> LoadError {
    LoadError::invalid("it is not a valid WASI preview 1 program", cause)
}

/// Sends `proc_exit` past the adapter, which would report every failing status as 1.
struct ExactExit;

impl Reencode for ExactExit {
    type Error = Infallible;

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: ImportSectionReader<'_>,
    ) -> Result<(), reencode::Error> {
        for import in section.into_imports() {
            let mut import = import?;
            if import.name == "proc_exit" {
                (import.module, import.name) = ("wasi:cli/exit@0.2.0", "exit-with-code");
            }
            self.parse_import(imports, import)?;
        }
        Ok(())
    }
}

/// What decides whether a module is a preview 1 program.
#[derive(Default)]
struct ModuleInterface {
    starts: bool,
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
                        surface.starts |= export?.name == "_start";
                    }
                }
                _ => {}
            }
        }
        Ok(surface)
    }
}
