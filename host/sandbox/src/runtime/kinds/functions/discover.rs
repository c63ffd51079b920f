//! Decides which exported functions become tools, and under what names.

use std::collections::BTreeMap;

use serde_json::Value;
use wasmtime::component::Component;
use wasmtime::component::types::{ComponentFunc, ComponentItem};

use super::docs::Docs;
use super::{Export, schema, snake_case};
use crate::runtime::manifest::at_most;
use crate::runtime::{Kind, LoadError, Manifest, Skipped, ToolInfo, text};

/// The manifest of a component's functions, and the function behind each of its tools.
pub(in crate::runtime) fn discover(
    component: &Component,
    wasm: &[u8],
) -> Result<(Manifest, BTreeMap<String, Export>), LoadError> {
    let docs = Docs::read(wasm);
    let mut manifest = Manifest { description: docs.package(), ..Manifest::empty(Kind::Functions) };
    let mut usable: Vec<(Export, Value)> = Vec::new();
    for (export, ty) in functions(component) {
        match schema::of(&ty) {
            Ok(schema) => usable.push((export, schema)),
            Err(reason) => skip(&mut manifest, &export, &reason.to_string()),
        }
        at_most("the number of its tools", usable.len(), Manifest::MAX_ITEMS)?;
    }
    let names: Vec<_> = usable.iter().map(|(export, _)| export.names()).collect();
    let mut exports = BTreeMap::new();
    for (index, (export, input_schema)) in usable.into_iter().enumerate() {
        let Some(name) = choose_name(index, &names) else {
            skip(&mut manifest, &export, "its name is too long, or is taken by another function");
            continue;
        };
        let description = docs.function(&export).unwrap_or_else(|| {
            format!("Calls the function `{}`.", text::shorten(&export.path(), Manifest::MAX_WANT))
        });
        exports.insert(name.clone(), export);
        manifest.tools.push(ToolInfo { name, description, input_schema, read_only: false });
    }
    Ok((manifest, exports))
}

fn functions(component: &Component) -> Vec<(Export, ComponentFunc)> {
    let engine = component.engine();
    let mut found = Vec::new();
    let mut add = |interface: Option<&str>, function: &str, item| {
        let export = Export { interface: interface.map(Into::into), function: function.into() };
        if let ComponentItem::ComponentFunc(ty) = item
            && !export.is_plumbing()
        {
            found.push((export, ty));
        }
    };
    for (name, export) in component.component_type().exports(engine) {
        match export.ty {
            ComponentItem::ComponentInstance(interface) => {
                interface.exports(engine).for_each(|(inner, it)| add(Some(name), inner, it.ty));
            }
            item => add(None, name, item),
        }
    }
    found
}

/// The shortest of a function's names that no other function could claim. A top-level function
/// has only one, and keeps it.
fn choose_name(index: usize, names: &[Vec<String>]) -> Option<String> {
    let own = names.get(index)?;
    let rivals = || names.iter().enumerate().filter(|&(other, _)| other != index).map(|it| it.1);
    let is_free = |name| own.len() == 1 || rivals().all(|rival| !rival.contains(name));
    own.iter().find(|name| name.len() <= Manifest::MAX_NAME && is_free(name)).cloned()
}

fn skip(manifest: &mut Manifest, export: &Export, reason: &str) {
    if manifest.skipped.len() < Manifest::MAX_ITEMS {
        let name = text::shorten(&export.path(), Manifest::MAX_WANT);
        manifest.skipped.push(Skipped { name, reason: reason.to_owned() });
    }
}

impl Export {
    fn path(&self) -> String {
        match &self.interface {
            Some(interface) => format!("{interface}#{}", self.function),
            None => self.function.clone(),
        }
    }

    /// `store` for `acme:shop/store@1.0.0`.
    pub(super) fn short_interface(&self) -> Option<&str> {
        self.interface.as_ref()?.split('@').next()?.rsplit('/').next()
    }

    /// Possible tool names, shortest first.
    fn names(&self) -> Vec<String> {
        let full = self.interface.as_deref();
        let prefixes = [self.short_interface(), full.and_then(|it| it.split('@').next()), full];
        let qualified = prefixes.into_iter().flatten().map(|it| format!("{it}-{}", self.function));
        [self.function.clone()].into_iter().chain(qualified).map(|it| snake_case(&it)).collect()
    }

    /// Entry points that toolchains add: a program's `run`, and the set-up hooks of componentize-py
    /// and of Wizer.
    fn is_plumbing(&self) -> bool {
        match (self.interface.as_deref(), self.function.as_str()) {
            (Some("exports"), "init") | (None, "wizer-initialize") => true,
            (interface, _) => interface.is_some_and(|name| name.starts_with("wasi:cli/run@")),
        }
    }
}
