//! Exported functions as tools: which, under what names, and with what schemas.

use paddock_sandbox::runtime::{Kind, Manifest, Plugin};
use serde_json::json;
use tokio::sync::OnceCell;

use super::{assert_says, bare_call, load, output, wat};
use crate::support::guest;

pub(super) async fn typed() -> &'static Plugin {
    static TYPED: OnceCell<Plugin> = OnceCell::const_new();
    TYPED.get_or_init(|| async { load(&guest("typed")).await.unwrap() }).await
}

fn names(manifest: &Manifest) -> Vec<&str> {
    manifest.tools.iter().map(|tool| tool.name.as_str()).collect()
}

/// A component with the functions `$f0` to `$f4`, which return their numbers.
async fn exporting(exports: &str) -> Plugin {
    let core: String =
        (0..5).map(|n| format!(r#"(func (export "{n}") (result i32) i32.const {n})"#)).collect();
    let lift = |n| format!(r#"(func $f{n} (result u8) (canon lift (core func $i "{n}")))"#);
    let lifted: String = (0..5).map(lift).collect();
    let text = format!(
        "(component (core module $m {core}) (core instance $i (instantiate $m)) {lifted} {exports})"
    );
    load(&wat::source(&text)).await.unwrap()
}

fn interface(name: &str, function: &str, n: u8) -> String {
    format!(
        r#"(instance $i{n} (export "{function}" (func $f{n}))) (export "{name}" (instance $i{n}))"#
    )
}

#[tokio::test]
async fn functions_are_tools_with_their_doc_comments() {
    let manifest = typed().await.manifest();
    assert_eq!(manifest.kind, Kind::Functions);
    let description = |tool| manifest.tool(tool).unwrap().description.as_str();
    assert_eq!(description("read_file"), "Reads a text file.");
    assert_eq!(description("add"), "Adds two numbers.");
    assert_eq!(description("echo_u8"), "Calls the function `echo-u8`.");
}

#[tokio::test]
async fn a_function_with_a_resource_is_skipped_with_the_reason() {
    let skipped = &typed().await.manifest().skipped;
    assert_eq!(skipped.len(), 3);
    assert!(skipped.iter().any(|it| it.name == "test:typed/counters@0.1.0#read-counter"));
    skipped.iter().for_each(|it| assert_says(&it.reason, "a resource"));
}

#[tokio::test]
async fn schemas_are_exact_objects() {
    let manifest = typed().await.manifest();
    for tool in &manifest.tools {
        assert_eq!(tool.input_schema["type"], "object");
        assert_eq!(tool.input_schema["additionalProperties"], false);
    }
    let value = |tool| &manifest.tool(tool).unwrap().input_schema["properties"]["value"];
    assert_eq!(*value("echo_u64"), json!({ "type": "integer", "minimum": 0, "maximum": u64::MAX }));
    assert_eq!(value("echo_enum")["enum"], json!(["red", "green", "light-blue"]));
    assert_eq!(value("echo_tuple")["prefixItems"][1], json!({ "type": "string" }));
    assert_eq!(value("echo_variant")["anyOf"][1]["required"], json!(["tag", "value"]));
    let person = json!({
        "type": "object",
        "properties": {
            "first_name": { "type": "string" },
            "birth_year": { "type": "integer", "minimum": 0, "maximum": 65535 },
            "home_town": { "anyOf": [{ "type": "string" }, { "type": "null" }] },
        },
        "required": ["first_name", "birth_year"],
        "additionalProperties": false,
    });
    assert_eq!(*value("echo_record"), person);
}

#[tokio::test]
async fn clashing_names_are_qualified_as_far_as_needed() {
    let exports = [
        r#"(export "get" (func $f0))"#.to_owned(),
        interface("acme:shop/orders@1.0.0", "get", 1),
        interface("acme:shop/users", "get", 2),
        interface("other:app/users", "get", 3),
        interface("acme:shop/stock", "count-all", 4),
    ];
    let plugin = exporting(&exports.concat()).await;
    let expected = ["get", "orders_get", "acme_shop_users_get", "other_app_users_get", "count_all"];
    assert_eq!(names(plugin.manifest()), expected);
    for (n, tool) in expected.into_iter().enumerate() {
        assert_eq!(output(&plugin, bare_call(tool, json!({}))).await.unwrap(), n.to_string());
    }
}

#[tokio::test]
async fn entry_points_that_toolchains_add_are_not_tools() {
    let exports = [
        r#"(export "greet" (func $f0))"#.to_owned(),
        interface("exports", "init", 1),
        interface("wasi:cli/run@0.2.0", "run", 2),
    ];
    assert_eq!(names(exporting(&exports.concat()).await.manifest()), ["greet"]);
}

/// A function whose parameter nests `depth` lists of `width`-tuples of the level below.
async fn nesting(depth: usize, width: usize) -> Manifest {
    let level =
        |n| format!("(type $t{} (list (tuple {})))", n + 1, format!("$t{n} ").repeat(width));
    let types: String = (0..depth).map(level).collect();
    let source = wat::source(&format!(
        r#"(component (type $t0 bool) {types}
            (core module $m (memory (export "memory") 1) (func (export "go") (param i32 i32))
                (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 0))
            (core instance $i (instantiate $m))
            (func (export "go") (param "value" $t{depth}) (canon lift (core func $i "go")
                (memory (core memory $i "memory")) (realloc (core func $i "realloc")))))"#
    ));
    load(&source).await.unwrap().manifest().clone()
}

#[tokio::test]
async fn a_small_component_cannot_expand_into_a_deep_or_giant_schema() {
    assert_eq!(names(&nesting(8, 2).await), ["go"]);
    assert_says(&nesting(9, 1).await.skipped[0].reason, "nest more than 16 deep");
    assert_says(&nesting(7, 5).await.skipped[0].reason, "more than 64 KiB");
}
