//! Components whose exported functions are tools, with arguments and results mapped by WIT type.
//!
//! | WIT | JSON |
//! |---|---|
//! | parameters, `record` | an object with snake_case keys |
//! | `enum`, `char` | a string |
//! | `list`, `tuple`, `flags` | an array, but `list<u8>` is base64 |
//! | `variant`, `result` | `{"tag", "value"}` |
//! | `option<T>` | `T`, or null or left out |
//! | `option<option<T>>` | `{"tag": "some", "value"}`, or null or left out |
//! | a float that is not finite | in results only: `"NaN"`, `"inf"` or `"-inf"` |

mod arguments;
mod discover;
mod docs;
#[cfg(test)]
mod fuzz;
mod results;
mod schema;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wasmtime::component::types::{ComponentFunc, ComponentItem, Type};
use wasmtime::component::{Component, ComponentExportIndex, Val};
use wasmtime::{Result, Store, bail, format_err};

pub(in crate::runtime) use discover::discover;

use super::Instantiation;
use crate::runtime::Failure;
use crate::runtime::host::Host;
use crate::runtime::job::Answer;

/// Where a function is exported.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::runtime) struct Export {
    interface: Option<String>,
    function: String,
}

/// A component's functions, by tool name.
pub(in crate::runtime) struct Functions(BTreeMap<String, (ComponentFunc, ComponentExportIndex)>);

impl Functions {
    pub(super) fn find(component: &Component, exports: &BTreeMap<String, Export>) -> Result<Self> {
        let mut functions = BTreeMap::new();
        for (tool, Export { interface, function }) in exports {
            let within = interface.as_ref().and_then(|it| component.get_export_index(None, it));
            let Some((ComponentItem::ComponentFunc(ty), index)) =
                component.get_export(within.as_ref(), function)
            else {
                bail!("`{function}` is not an exported function");
            };
            functions.insert(tool.clone(), (ty, index));
        }
        Ok(Self(functions))
    }

    pub(super) async fn call(
        &self,
        guest: Instantiation<'_>,
        store: &mut Store<Host>,
        tool: &str,
        arguments: &str,
    ) -> Result<Answer> {
        let (ty, index) = self.0.get(tool).ok_or_else(|| Failure::UnknownTool(tool.to_owned()))?;
        let arguments =
            serde_json::from_str(arguments).map_err(|it| Failure::Arguments(it.to_string()))?;
        let params = arguments::parse(ty, &arguments)
            .map_err(|misfit| Failure::Arguments(misfit.to_string()))?;
        let instance = guest.finish(store).await?;
        let function = instance.get_func(&mut *store, index);
        let function = function.ok_or_else(|| format_err!("`{tool}` is not a function"))?;
        let mut returned = vec![Val::Bool(false); ty.results().len()];
        function.call_async(&mut *store, &params, &mut returned).await?;
        Ok(results::answer(returned.pop().zip(ty.results().next()), store.data().output_bytes)?)
    }
}

/// The JSON key or tool name for a WIT name.
fn snake_case(name: &str) -> String {
    name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

fn is_option(ty: &Type) -> bool {
    matches!(ty, Type::Option(_))
}

/// The cases of a type that is written as `{"tag", "value"}`, with their payloads.
fn cases(ty: &Type) -> Vec<(&str, Option<Type>)> {
    match ty {
        Type::Variant(variant) => variant.cases().map(|case| (case.name, case.ty)).collect(),
        Type::Result(result) => vec![("ok", result.ok()), ("err", result.err())],
        Type::Option(option) => vec![("some", Some(option.ty()))],
        _ => Vec::new(),
    }
}
