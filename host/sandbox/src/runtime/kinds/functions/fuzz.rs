//! Whatever JSON is taken as a WIT value fits the schema, and comes back as the same value.

use serde_json::{Value, json};
use wasmtime::Engine;

use super::*;
use crate::runtime::engines;

/// `f` takes a list of one variant, with a case for each kind of type.
const COMPONENT: &str = r#"(component (import "types" (instance
    (type $enum (enum "red" "light-blue"))
    (export "color" (type $color (eq $enum)))
    (type $flags (flags "read" "run-as-root"))
    (export "access" (type $access (eq $flags)))
    (type $record (record (field "first-name" string) (field "age" (option u8))))
    (export "person" (type $person (eq $record)))
    (type $variant (variant
        (case "none") (case "ints" (tuple s8 u16 s32 u64 s64)) (case "f32" f32) (case "f64" f64)
        (case "char" char) (case "bytes" (list u8)) (case "color" $color) (case "access" $access)
        (case "person" $person) (case "maybe" (option (option bool)))
        (case "result" (result (option u32) (error string)))))
    (export "any" (type $any (eq $variant)))
    (export "f" (func (param "all" (list $any)))))))"#;

const SEEDS: &[&str] = &[
    r#"{"tag":"ints","value":[-128,65535,6.0,18446744073709551615,-9223372036854775808]}"#,
    r#"{"tag":"f32","value":3.4028235e38},{"tag":"f32","value":7.038531e-26}"#,
    r#"{"tag":"f32","value":3.40282355e38}"#,
    r#"{"tag":"f64","value":-0.0},{"tag":"none"}"#,
    r#"{"tag":"char","value":"汉"},{"tag":"bytes","value":"AAE="}"#,
    r#"{"tag":"color","value":"red"},{"tag":"access","value":["run-as-root","read"]}"#,
    r#"{"tag":"person","value":{"first_name":"A \u0000","age":255}}"#,
    r#"{"tag":"maybe","value":{"tag":"some","value":true}},{"tag":"maybe"}"#,
    r#"{"tag":"result","value":{"tag":"ok"}},{"tag":"result","value":{"tag":"err","value":""}}"#,
];

fn function() -> ComponentFunc {
    let engine = Engine::new(&engines::config()).unwrap();
    let component = Component::new(&engine, wat::parse_str(COMPONENT).unwrap()).unwrap();
    let import = component.component_type().imports(&engine).next().unwrap().1.ty;
    let ComponentItem::ComponentInstance(types) = import else { panic!("no instance") };
    let found = types.exports(&engine).find_map(|(_, item)| match item.ty {
        ComponentItem::ComponentFunc(function) => Some(function),
        _ => None,
    });
    found.unwrap()
}

#[test]
fn wit_values() {
    let function = function();
    let schema = jsonschema::validator_for(&schema::of(&function).unwrap()).unwrap();
    let (_, ty) = function.params().next().unwrap();
    let arguments = |list: &str| Some(json!({ "all": serde_json::from_str::<Value>(list).ok()? }));
    paddock_fuzz::text!(5000, SEEDS, |items| {
        let sent = arguments(&format!("[{items}]"))?;
        let values = arguments::parse(&function, &sent).ok()?;
        assert!(schema.is_valid(&sent), "the schema would refuse it");

        let returned = Some((values[0].clone(), ty.clone()));
        let text = results::answer(returned, usize::MAX).unwrap().unwrap();
        let again = arguments(&text).unwrap();
        assert!(schema.is_valid(&again), "{text}");
        assert_eq!(arguments::parse(&function, &again).unwrap(), values, "{text}");
        Some(())
    });
}
