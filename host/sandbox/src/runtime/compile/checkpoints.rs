//! Makes a guest look at its deadline before each call or throw that may reach the host.
//!
//! Wasmtime looks only where a function or a loop begins. A file could otherwise hold a million
//! slow host calls in a row, and keep its thread for hours.

use std::mem;

use wasm_encoder::{CodeSection, Encode, Section};
use wasmparser::{Encoding, FunctionBody, Operator, Parser, Payload, Result, TypeRef};

/// `loop end`, which is valid anywhere and leaves the stack alone.
const EMPTY_LOOP: [u8; 3] = [0x03, 0x40, 0x0b];
const MODULE_SECTION: u8 = 1;
const COMPONENT_SECTION: u8 = 4;

/// A module or component, as far as it has been copied.
#[derive(Default)]
struct Unit {
    bytes: Vec<u8>,
    is_module: bool,
    imported_functions: u32,
    code: CodeSection,
    bodies_left: u32,
}

/// Copies a component whose framing is sound, with an empty loop before each such instruction.
pub(super) fn insert(wasm: &[u8]) -> Result<Vec<u8>> {
    let (mut unit, mut outer) = (Unit::default(), Vec::new());
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ModuleSection { .. } | Payload::ComponentSection { .. } => {
                outer.push(mem::take(&mut unit));
            }
            Payload::End(_) => {
                let Some(parent) = outer.pop() else { break };
                let inner = mem::replace(&mut unit, parent);
                let id = if inner.is_module { MODULE_SECTION } else { COMPONENT_SECTION };
                unit.section(id, &inner.bytes);
            }
            payload => unit.copy(payload, wasm)?,
        }
    }
    Ok(unit.bytes)
}

impl Unit {
    fn copy(&mut self, payload: Payload<'_>, wasm: &[u8]) -> Result<()> {
        if let Payload::ImportSection(section) = &payload {
            for import in section.clone().into_imports() {
                let is_function = matches!(import?.ty, TypeRef::Func(_) | TypeRef::FuncExact(_));
                self.imported_functions += u32::from(is_function);
            }
        }
        match payload {
            Payload::Version { encoding, range, .. } => {
                self.is_module = encoding == Encoding::Module;
                self.bytes.extend(&wasm[range]);
            }
            Payload::CodeSectionStart { count: count @ 1.., .. } => self.bodies_left = count,
            Payload::CodeSectionEntry(body) => {
                self.code.raw(&with_loops(&body, self.imported_functions, wasm)?);
                self.bodies_left -= 1;
                if self.bodies_left == 0 {
                    mem::take(&mut self.code).append_to(&mut self.bytes);
                }
            }
            other => {
                if let Some((id, range)) = other.as_section() {
                    self.section(id, &wasm[range]);
                }
            }
        }
        Ok(())
    }

    fn section(&mut self, id: u8, content: &[u8]) {
        self.bytes.push(id);
        content.encode(&mut self.bytes);
    }
}

/// A tail call needs no loop: it is the last thing in a function that began with a look.
fn with_loops(body: &FunctionBody<'_>, imported_functions: u32, wasm: &[u8]) -> Result<Vec<u8>> {
    let (mut bytes, mut copied) = (Vec::new(), body.range().start);
    for operator in body.get_operators_reader()?.into_iter_with_offsets() {
        let (operator, at) = operator?;
        let may_reach_host = match operator {
            Operator::Call { function_index } => function_index < imported_functions,
            Operator::CallIndirect { .. } | Operator::CallRef { .. } => true,
            // The host walks the stack for a handler, and may collect garbage first.
            Operator::Throw { .. } | Operator::ThrowRef => true,
            _ => false,
        };
        if may_reach_host {
            bytes.extend(&wasm[mem::replace(&mut copied, at)..at]);
            bytes.extend(EMPTY_LOOP);
        }
    }
    bytes.extend(&wasm[copied..body.range().end]);
    Ok(bytes)
}
