//! WIT doc comments, from a component's `package-docs` section.
//!
//! wit-parser reads that section only into the package that it was written for, which a built
//! component no longer names. So the JSON is read directly.

use serde_json::Value;
use wasmparser::{Parser, Payload};

use super::Export;
use crate::runtime::{Manifest, text};

/// The sections that could be read. Docs are optional, so a damaged one is passed over.
pub(super) struct Docs(Vec<Value>);

impl Docs {
    pub(super) fn read(wasm: &[u8]) -> Self {
        let payloads = Parser::new(0).parse_all(wasm).map_while(Result::ok);
        let sections = payloads.filter_map(|payload| match payload {
            Payload::CustomSection(section) if section.name() == "package-docs" => {
                let [0 | 1, json @ ..] = section.data() else { return None };
                serde_json::from_slice(json).ok()
            }
            _ => None,
        });
        Self(sections.collect())
    }

    /// The comment on the world, or else on the package.
    pub(super) fn package(&self) -> String {
        self.worlds().chain(&self.0).find_map(comment).unwrap_or_default()
    }

    pub(super) fn function(&self, export: &Export) -> Option<String> {
        let name = &export.function;
        let Some(interface) = export.short_interface() else {
            let places = self.worlds().flat_map(|world| [&world["func_exports"], &world["funcs"]]);
            return places.into_iter().find_map(|functions| comment(&functions[name]));
        };
        let inline = self.worlds().flat_map(|it| [&it["interface_exports"], &it["interfaces"]]);
        let named = self.0.iter().map(|package| &package["interfaces"]);
        inline.chain(named).find_map(|interfaces| comment(&interfaces[interface]["funcs"][name]))
    }

    fn worlds(&self) -> impl Iterator<Item = &Value> {
        self.0.iter().filter_map(|package| package["worlds"].as_object()).flat_map(|it| it.values())
    }
}

/// An item's docs are a string, or a field of an object.
fn comment(item: &Value) -> Option<String> {
    let comment = item.as_str().or_else(|| item["docs"].as_str())?.trim();
    (!comment.is_empty()).then(|| text::shorten(comment, Manifest::MAX_DESCRIPTION))
}
