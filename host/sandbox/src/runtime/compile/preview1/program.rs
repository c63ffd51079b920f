//! Hides the adapter's pages from a program, and lets its exit status through.

use std::convert::Infallible;

use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{
    BlockType, CodeSection, Function, FunctionSection, ImportSection, MemorySection, Module,
    TypeSection, ValType,
};
use wasmparser::types::TypesRef;
use wasmparser::{
    CodeSectionReader, CustomSectionReader, FunctionBody, FunctionSectionReader,
    ImportSectionReader, MemorySectionReader, Operator, Parser, TypeSectionReader,
};

use super::{ADAPTER_PAGES, PAGE_BITS};

/// All that a 32-bit memory can hold.
const MAX_PAGES: u64 = 1 << 16;

/// `memory` is the index of the one that the adapter uses.
pub(super) fn rewrite(
    module: &[u8],
    types: TypesRef<'_>,
    memory: Option<u32>,
) -> Result<Vec<u8>, Error> {
    let (grow_type, grow) = (types.core_type_count_in_module(), types.function_count());
    let mut rewritten = Module::new();
    Program { memory, grow_type, grow }.parse_core_module(
        &mut rewritten,
        Parser::new(0),
        module,
    )?;
    Ok(rewritten.finish())
}

/// What is added comes after the program's own types and functions, so no index changes.
struct Program {
    memory: Option<u32>,
    grow_type: u32,
    /// The function that is called in place of `memory.grow`.
    grow: u32,
}

impl Reencode for Program {
    type Error = Infallible;

    /// Sends `proc_exit` past the adapter, which would report every failing status as 1.
    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: ImportSectionReader<'_>,
    ) -> Result<(), Error> {
        for import in section.into_imports() {
            let mut import = import?;
            if import.name == "proc_exit" {
                (import.module, import.name) = ("wasi:cli/exit@0.2.0", "exit-with-code");
            }
            self.parse_import(imports, import)?;
        }
        Ok(())
    }

    fn parse_memory_section(
        &mut self,
        memories: &mut MemorySection,
        section: MemorySectionReader<'_>,
    ) -> Result<(), Error> {
        let widen = |pages: u64| (pages + ADAPTER_PAGES as u64).min(MAX_PAGES);
        for (index, memory) in (0..).zip(section) {
            let mut memory = self.memory_type(memory?)?;
            if Some(index) == self.memory {
                (memory.minimum, memory.maximum) =
                    (widen(memory.minimum), memory.maximum.map(widen));
            }
            memories.memory(memory);
        }
        Ok(())
    }

    fn parse_type_section(
        &mut self,
        types: &mut TypeSection,
        section: TypeSectionReader<'_>,
    ) -> Result<(), Error> {
        utils::parse_type_section(self, types, section)?;
        types.ty().function([ValType::I32], [ValType::I32]);
        Ok(())
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: FunctionSectionReader<'_>,
    ) -> Result<(), Error> {
        utils::parse_function_section(self, functions, section)?;
        if self.memory.is_some() {
            functions.function(self.grow_type);
        }
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: CodeSectionReader<'_>,
    ) -> Result<(), Error> {
        utils::parse_code_section(self, code, section)?;
        if let Some(memory) = self.memory {
            code.function(&grow(memory));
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
            match operator? {
                Operator::MemorySize { mem } if Some(mem) == self.memory => {
                    function.instructions().memory_size(mem).i32_const(ADAPTER_PAGES).i32_sub();
                }
                Operator::MemoryGrow { mem } if Some(mem) == self.memory => {
                    function.instructions().call(self.grow);
                }
                other => {
                    function.instruction(&self.instruction(other)?);
                }
            }
        }
        code.function(&function);
        Ok(())
    }

    /// Drops names and debug information, which nothing shows and which can be a third of a file.
    fn parse_custom_section(
        &mut self,
        module: &mut Module,
        section: CustomSectionReader<'_>,
    ) -> Result<(), Error> {
        if section.name() != "name" && !section.name().starts_with(".debug_") {
            module.section(&self.custom_section(section)?);
        }
        Ok(())
    }
}

/// Does what `memory.grow` does, and moves the adapter's state to the new last page.
fn grow(mem: u32) -> Function {
    let (added, before) = (0, 1);
    let mut function = Function::new([(1, ValType::I32)]);
    let out = &mut function.instructions();
    out.local_get(added).memory_grow(mem).local_tee(before);
    out.i32_const(-1).i32_eq().if_(BlockType::Empty).i32_const(-1).return_().end();

    out.memory_size(mem).i32_const(1).i32_sub().i32_const(PAGE_BITS).i32_shl();
    out.local_get(before).i32_const(1).i32_sub().i32_const(PAGE_BITS).i32_shl();
    out.i32_const(1 << PAGE_BITS).memory_copy(mem, mem);

    // New pages must be zero, and the first one or two of them were the adapter's.
    out.local_get(before).i32_const(ADAPTER_PAGES).i32_sub().local_tee(before);
    out.i32_const(PAGE_BITS).i32_shl().i32_const(0);
    out.local_get(added).i32_const(ADAPTER_PAGES);
    out.local_get(added).i32_const(ADAPTER_PAGES).i32_lt_u().select();
    out.i32_const(PAGE_BITS).i32_shl().memory_fill(mem);

    out.local_get(before).end();
    function
}
