//! The generated bindings of `wit/plugin.wit`.

wasmtime::component::bindgen!({ path: "wit", world: "plugin", imports: { default: async | trappable }, exports: { default: async } });
