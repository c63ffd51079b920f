//! Makes the adapter find its stack and its state at the end of memory, wherever that is now.
//!
//! Memory grows only while the program runs, and the adapter then has nothing on its stack and no
//! address stored but that of its state.

use std::convert::Infallible;

use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as ADAPTER;
use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, ConstExpr, GlobalSection, InstructionSink, Module};
use wasmparser::{
    CustomSectionReader, FunctionBody, GlobalSectionReader, KnownCustom, Name, Operator, Parser,
    Payload, TypeRef,
};
use wasmtime::error::Context;

use super::PAGE_BITS;

/// The value of `allocation_state` once the adapter has a stack.
const STACK_ALLOCATED: i32 = 2;

pub(super) fn rewrite() -> wasmtime::Result<Vec<u8>> {
    let mut module = Module::new();
    Adapter::find()?.parse_core_module(&mut module, Parser::new(0), ADAPTER)?;
    Ok(module.finish())
}

/// The indices of the function and the globals by which the adapter gets and finds its memory.
struct Adapter {
    realloc: u32,
    stack_pointer: u32,
    state_pointer: u32,
    allocation_state: u32,
}

impl Adapter {
    fn find() -> wasmtime::Result<Self> {
        let (mut functions, mut globals) = (Vec::new(), Vec::new());
        for payload in Parser::new(0).parse_all(ADAPTER) {
            match payload? {
                Payload::ImportSection(section) => {
                    for import in section.into_imports() {
                        let import = import?;
                        if matches!(import.ty, TypeRef::Func(_)) {
                            functions.push((import.name, functions.len() as u32));
                        }
                    }
                }
                Payload::CustomSection(section) => {
                    let KnownCustom::Name(names) = section.as_known() else { continue };
                    for names in names {
                        let Name::Global(names) = names? else { continue };
                        for global in names {
                            globals.push(global.map(|it| (it.name, it.index))?);
                        }
                    }
                }
                _ => {}
            }
        }
        let index = |items: &[(&str, u32)], wanted: &str| {
            let found = items.iter().find(|(name, _)| *name == wanted).map(|&(_, index)| index);
            found.with_context(|| format!("the preview 1 adapter has no `{wanted}`"))
        };
        Ok(Self {
            realloc: index(&functions, "cabi_realloc")?,
            stack_pointer: index(&globals, "__stack_pointer")?,
            state_pointer: index(&globals, "internal_state_ptr")?,
            allocation_state: index(&globals, "allocation_state")?,
        })
    }
}

impl Reencode for Adapter {
    type Error = Infallible;

    fn parse_global_section(
        &mut self,
        globals: &mut GlobalSection,
        section: GlobalSectionReader<'_>,
    ) -> Result<(), Error> {
        for (index, global) in (0..).zip(section) {
            let global = global?;
            if index == self.allocation_state {
                let ty = self.global_type(global.ty)?;
                globals.global(ty, &ConstExpr::i32_const(STACK_ALLOCATED));
            } else {
                self.parse_global(globals, global)?;
            }
        }
        Ok(())
    }

    fn parse_function_body(
        &mut self,
        code: &mut CodeSection,
        body: FunctionBody<'_>,
    ) -> Result<(), Error> {
        let mut function = self.new_function_with_parsed_locals(&body)?;
        for operator in body.get_operators_reader()? {
            let out = &mut function.instructions();
            match operator? {
                // The stack pointer is kept as a distance from the last page, and starts at zero.
                Operator::GlobalGet { global_index } if global_index == self.stack_pointer => {
                    last_page(out).global_get(global_index).i32_add();
                }
                Operator::GlobalSet { global_index } if global_index == self.stack_pointer => {
                    last_page(out).i32_sub().global_set(global_index);
                }
                // Null still means that the state has yet to be set up.
                Operator::GlobalGet { global_index } if global_index == self.state_pointer => {
                    last_page(out).i32_const(0).global_get(global_index).select();
                }
                // Its one allocation is the page for its state.
                Operator::Call { function_index } if function_index == self.realloc => {
                    last_page(out.drop().drop().drop().drop());
                }
                other => {
                    function.instruction(&self.instruction(other)?);
                }
            }
        }
        code.function(&function);
        Ok(())
    }

    /// Drops the names, by which `wit-component` would find the stack pointer and allocate a stack.
    fn parse_custom_section(
        &mut self,
        module: &mut Module,
        section: CustomSectionReader<'_>,
    ) -> Result<(), Error> {
        if section.name() != "name" {
            module.section(&self.custom_section(section)?);
        }
        Ok(())
    }
}

/// Pushes the address of the last page.
fn last_page<'a, 'b>(out: &'a mut InstructionSink<'b>) -> &'a mut InstructionSink<'b> {
    out.memory_size(0).i32_const(1).i32_sub().i32_const(PAGE_BITS).i32_shl()
}
