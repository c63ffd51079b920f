//! Files that are plugins, and files that are not.

use paddock_sandbox::runtime::{Kind, LoadError, Manifest, Source, Want};
use serde_json::json;

use super::wat::{self, Sdk};
use super::{assert_says, bare_call, load, output, tree};
use crate::support::{guest, probe};

async fn refusal(source: Source) -> LoadError {
    load(&source).await.unwrap_err()
}

#[tokio::test]
async fn a_manifest_lists_tools_and_imports() {
    let manifest = probe().await.manifest();
    assert_eq!(manifest.kind, Kind::Tools);
    let echo = manifest.tool("echo").unwrap();
    assert_eq!((echo.description.as_str(), echo.read_only), ("Returns the text.", true));
    assert_eq!(echo.input_schema["required"], json!(["text"]));
    assert!(manifest.imports.iter().any(|it| it.starts_with("wasi:filesystem/types@0.2.")));
}

#[test]
fn a_file_that_is_not_webassembly_is_named_for_what_it_is() {
    for (bytes, words) in [
        ("", "is empty"),
        ("\0a", "cut short"),
        ("<!DOCTYPE html>", "not WebAssembly"),
        ("\u{feff}\r\n(component)", "WebAssembly text"),
        ("version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ] {
        assert_says(Source::new(bytes.as_bytes()).unwrap_err(), words);
    }
}

#[test]
fn an_oversized_file_or_a_folder_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(Source::MAX_BYTES as u64 + 1).unwrap();
    assert_says(Source::read(file.path()).unwrap_err(), "larger than 128 MiB");
    assert_says(Source::read(file.path().parent().unwrap()).unwrap_err(), "not a regular file");
}

#[tokio::test]
async fn a_truncated_file_is_called_cut_short() {
    let whole = guest("probe");
    for length in [4, 9, 1000, whole.bytes().len() / 2, whole.bytes().len() - 1] {
        let part = Source::new(whole.bytes()[..length].to_vec()).unwrap();
        assert_says(refusal(part).await, "cut short");
    }
}

#[tokio::test]
async fn a_file_with_nothing_to_call_is_refused() {
    assert_says(refusal(wat::source("(component)")).await, "exports no functions");
    let library = wat::source(r#"(module (func (export "add")))"#);
    assert_says(refusal(library).await, "core module without `_start`");
}

#[tokio::test]
async fn a_proposal_that_is_off_is_named_with_a_cure() {
    load(&wat::function("", "(i32x4.extract_lane 0 (v128.const i32x4 1 2 3 4))")).await.unwrap();
    let relaxed = "(func (param v128) (drop (i32x4.relaxed_trunc_f32x4_s (local.get 0))))";
    let wide = "(func (drop (drop (i64.mul_wide_u (i64.const 1) (i64.const 1)))))";
    for (items, name, cure) in [
        ("(func try catch_all end)", "legacy exceptions", "--translate-to-exnref"),
        ("(memory 1 1 shared)", "threads", "-pthread"),
        ("(func atomic.fence)", "threads", "+atomics"),
        ("(type (struct))", "GC", "linear memory"),
        ("(type (array i8))", "GC", "linear memory"),
        ("(func (drop (ref.i31 (i32.const 0))))", "GC", "linear memory"),
        ("(type $f (func)) (type (cont $f))", "stack switching", "continuations"),
        ("(type $f (func)) (func (param (ref $f)))", "typed function references", "wasm-opt"),
        ("(memory i64 1)", "64-bit memories", "wasm32"),
        (relaxed, "relaxed SIMD", "simd128"),
        (wide, "wide arithmetic", "without `wide-arithmetic`"),
        ("(memory 1 (pagesize 1))", "custom page sizes", "--page-size"),
    ] {
        let program = wat::source(&format!(r#"(module {items} (func (export "_start")))"#));
        for source in [wat::function(items, "i32.const 0"), program] {
            let error = refusal(source).await;
            assert_says(&error, &format!("it uses {name}"));
            assert_says(&error, cure);
        }
    }
    assert_says(refusal(importing("(type (stream u8))")).await, "it uses component async");
    assert_says(refusal(importing("(type (list u8 4))")).await, "proposal that is off");
    assert_says(refusal(wat::function("", "i64.const 0")).await, "not valid WebAssembly: type");
}

fn importing(imports: &str) -> Source {
    wat::source(&format!(
        r#"(component {imports}
            (core module $m (func (export "go")))
            (core instance $i (instantiate $m))
            (func (export "go") (canon lift (core func $i "go"))))"#
    ))
}

fn importing_random(version: &str, function: &str) -> Source {
    importing(&format!(
        r#"(import "wasi:random/random@{version}"
            (instance (export "{function}" (func (result u64)))))"#
    ))
}

#[tokio::test]
async fn any_patch_version_of_wasi_loads_and_no_other() {
    for version in ["0.2.0", "0.2.3", "0.2.99"] {
        let plugin = load(&importing_random(version, "get-random-u64")).await.unwrap();
        output(&plugin, bare_call("go", json!({}))).await.unwrap();
    }
    let error = refusal(importing_random("0.3.0", "get-random-u64")).await;
    assert_says(error, "imports `wasi:random/random@0.3.0`");
    assert_says(refusal(importing_random("0.2.0", "get-lucky")).await, "`get-lucky`");
}

#[tokio::test]
async fn unknown_imports_are_refused_by_name() {
    let error = refusal(importing(
        r#"(import "acme:db/query" (instance (export "run" (func)))) (import "shell" (func))"#,
    ));
    assert_says(error.await, "imports `acme:db/query`, `shell`, which");
    let module = wat::source(r#"(module (import "env" "system" (func)) (func (export "_start")))"#);
    assert_says(refusal(module).await, "imports `env.system`, which");
}

#[tokio::test]
async fn another_version_of_the_plugin_interface_is_refused() {
    let exporting = |version| {
        wat::source(&format!(
            r#"(component (instance $i) (export "paddock:plugin/tools@{version}" (instance $i)))"#
        ))
    };
    assert_says(refusal(exporting("0.2.0")).await, "must be rebuilt");
    assert_says(refusal(exporting("0.1.0")).await, "do not match the interface");
}

#[tokio::test]
async fn a_bad_tool_is_refused_by_name() {
    let good = || Sdk::default().with_tool("good", "Fine.", "{}");
    assert_eq!(load(&good().build()).await.unwrap().manifest().tools.len(), 1);
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(80), "]".repeat(80));
    for (name, schema, words) in [
        ("good", "{}", "lists the tool `good` twice"),
        ("", "{}", "has no name"),
        ("bad", "{oops", "the schema of the tool `bad` is not valid JSON"),
        ("bad", "true", "the schema of the tool `bad` is not a JSON object"),
        ("bad", &deep, "the nesting of the schema of the tool `bad` is 81"),
    ] {
        assert_says(refusal(good().with_tool(name, "", schema).build()).await, words);
    }
}

#[tokio::test]
async fn a_manifest_loads_at_each_limit_and_not_past_it() {
    type Build = fn(usize) -> Sdk;
    fn text(length: usize) -> String {
        "x".repeat(length)
    }
    let limits: [(usize, Build); 6] = [
        (Manifest::MAX_ITEMS, |n| {
            (0..n).fold(Sdk::default(), |sdk, n| sdk.with_tool(&n.to_string(), "", "{}"))
        }),
        (Manifest::MAX_NAME, |n| Sdk::default().with_tool(&text(n), "", "{}")),
        (Manifest::MAX_DESCRIPTION, |n| Sdk::default().with_tool("a", &text(n), "{}")),
        (Manifest::MAX_SCHEMA, |n| {
            Sdk::default().with_tool("a", "", &format!("{{{}}}", " ".repeat(n - 2)))
        }),
        (Manifest::MAX_ITEMS, |n| Sdk { wants: vec![text(1); n], ..Sdk::default() }),
        (Manifest::MAX_WANT, |n| Sdk { wants: vec![text(n - "read ".len())], ..Sdk::default() }),
    ];
    for (limit, build) in limits {
        load(&build(limit).build()).await.unwrap();
        let words = format!("is {}, and the limit is {limit}", limit + 1);
        assert_says(refusal(build(limit + 1).build()).await, &words);
    }
}

#[tokio::test]
async fn describe_runs_under_limits() {
    let modest = Sdk { wants: vec!["notes/**".into()], ..Sdk::default() };
    assert_eq!(
        load(&modest.build()).await.unwrap().manifest().wants,
        [Want::Read("notes/**".into())]
    );
    let hog = Sdk { items: "(memory 60000)", ..Sdk::default() };
    assert_says(refusal(hog.build()).await, "`describe` failed: it needs over 512 MiB");
    let crash = Sdk { describe: "unreachable", ..Sdk::default() };
    assert_says(refusal(crash.build()).await, "`describe` failed: the tool crashed");
}

#[tokio::test]
async fn describe_is_given_no_folder_where_a_call_is() {
    let sdk = Sdk {
        describe: "(if (call $folders) (then unreachable))",
        call: "(if (i32.eqz (call $folders)) (then unreachable))",
        ..Sdk::default()
    };
    let plugin = load(&sdk.with_tool("look", "", "{}").build()).await.unwrap();
    let folder = tempfile::tempdir().unwrap();
    let mut call = bare_call("look", json!({}));
    call.tree = Some(tree(folder.path()));
    output(&plugin, call).await.unwrap();
}
