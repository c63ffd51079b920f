//! What a language's runtime looks for of its own accord is no reason to widen a grant.

use paddock_sandbox::runtime::Source;
use serde_json::json;

use super::{assert_says, bare_call, load, output, tree, wat};
use crate::support::{Recorder, outcomes, probe_call, succeed};

/// A module that links as componentize-py's do.
const PYTHON: &str = r#"(core module (import "libcomponentize_py_runtime.so" "init" (func)))"#;

/// A component whose `go` fails with its argument.
fn failing(items: &str) -> Source {
    wat::source(&format!(
        r#"(component {items}
            (core module $m (memory (export "memory") 1)
                (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 16)
                (func (export "go") (param i32 i32) (result i32)
                    (i32.store (i32.const 0) (i32.const 1))
                    (i32.store (i32.const 4) (local.get 0))
                    (i32.store (i32.const 8) (local.get 1))
                    i32.const 0))
            (core instance $i (instantiate $m))
            (func (export "go") (param "error" string) (result (result (error string)))
                (canon lift (core func $i "go") (memory (core memory $i "memory"))
                    (realloc (core func $i "realloc")))))"#
    ))
}

#[tokio::test]
async fn a_late_import_gets_its_cure_in_python_alone() {
    let fail = async |items, error| {
        let call = bare_call("go", json!({ "error": error }));
        output(&load(&failing(items)).await.unwrap(), call).await.unwrap_err().to_string()
    };
    let missing = "ModuleNotFoundError: No module named 'csv'";
    assert_says(fail(PYTHON, missing).await, "'csv'\nThat module was not built into the plugin");
    assert_says(fail(PYTHON, "LookupError: unknown encoding: gbk").await, "That encoding");
    assert_eq!(fail(PYTHON, "KeyError: 'a'").await, "KeyError: 'a'");
    assert_eq!(fail("", missing).await, missing);
}

#[tokio::test]
async fn a_look_for_system_data_is_refused_and_not_reported() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("etc")).unwrap();
    std::fs::write(folder.path().join("etc/mime.types"), "hidden").unwrap();
    let unreported = ["etc/mime.types", "usr/share/zoneinfo/Europe/Paris"];
    let reported = ["etc/mime.types.bak", "usr/share", "python", "usr/share/mime/.env"];
    let ops = unreported.iter().chain(&reported).map(|path| json!({ "op": "read", "path": path }));

    let guard = Recorder::default().shared();
    let mut call = probe_call(guard.clone(), ops.collect());
    call.tree = Some(tree(folder.path()));
    assert_eq!(outcomes(&succeed(call).await), json!(vec![json!({ "err": "PermissionDenied"}); 6]));
    let refused = Vec::from_iter(guard.refusals().into_iter().map(|(access, _)| access));
    assert_eq!(refused, reported.map(|path| format!("read {path}")));
}
