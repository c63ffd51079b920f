//! The generated bindings of `wit/`.

wasmtime::component::bindgen!({ path: "wit", world: "plugin", additional_derives: [serde::Serialize, serde::Deserialize], imports: { default: async | trappable }, exports: { default: async } });

/// `paddock:documents` as plugins import it.
pub(super) mod documents {
    wasmtime::component::bindgen!({ path: "wit/documents", world: "imports", imports: { default: async | trappable } });
}

/// `paddock:commands`.
pub(super) mod commands {
    wasmtime::component::bindgen!({ path: "wit/commands", world: "imports", additional_derives: [serde::Serialize, serde::Deserialize], imports: { default: async | trappable } });
}

/// `paddock:documents` as the extractor exports it.
pub(super) mod extractor {
    wasmtime::component::bindgen!({ path: "wit/documents", world: "extractor", exports: { default: async } });
}
