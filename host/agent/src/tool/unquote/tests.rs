use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Map, Value, json};

use crate::tool::Signature;

/// What a tool whose argument `a` has this schema is given for `sent`, or why it is not called.
fn given(schema: &Value, sent: Value) -> Result<Value, String> {
    let defs = json!({
        "Count": { "type": "integer" },
        "Tree": { "type": "array", "items": { "$ref": "#/$defs/Tree" } },
    });
    let root = json!({ "properties": { "a": schema }, "required": ["a"], "$defs": defs });
    match Signature::new("tool", "", root).unwrap().check(&json!({ "a": sent })) {
        Ok(mut arguments) => Ok(arguments["a"].take()),
        Err(mismatches) => Err(format!("{mismatches:?}")),
    }
}

fn of(kind: impl Into<Value>) -> Value {
    json!({ "type": kind.into() })
}

fn tagged(tag: impl Into<Value>, value: Value) -> Value {
    let properties = json!({ "tag": { "const": tag.into() }, "value": value });
    json!({ "type": "object", "properties": properties, "required": ["tag"] })
}

#[test]
fn text_becomes_its_value_where_no_text_is_allowed() {
    let count = json!({ "$ref": "#/$defs/Count" });
    let pair = json!([of("string"), count]);
    for (schema, sent, expected) in [
        (of("integer"), json!(" -2\n"), json!(-2)),
        (of("integer"), json!("2.0"), json!(2)),
        (of("integer"), json!("1e3"), json!(1000)),
        (of("integer"), json!("18446744073709551615"), json!(u64::MAX)),
        (of("integer"), json!("-9223372036854775807"), json!(-i64::MAX)),
        (of("number"), json!("45.50"), json!(45.5)),
        (of("boolean"), json!("True"), json!(true)),
        (of("boolean"), json!("FALSE"), json!(false)),
        (of(["integer", "null"]), json!("null"), json!(null)),
        (json!({ "enum": [1, 2] }), json!("2"), json!(2)),
        (json!({ "const": true }), json!("true"), json!(true)),
        (json!({ "anyOf": [count, of("null")] }), json!("7"), json!(7)),
        (json!({ "oneOf": [of("boolean"), count] }), json!("7"), json!(7)),
        (json!({ "allOf": [of(["string", "integer"]), count] }), json!("7"), json!(7)),
        (json!({ "type": "array", "items": count }), json!(r#"["1", 2]"#), json!([1, 2])),
        (json!({ "prefixItems": pair }), json!(["1", "2", "3"]), json!(["1", 2, "3"])),
        (json!({ "additionalProperties": count }), json!({ "x": "1" }), json!({ "x": 1 })),
        (
            json!({ "patternProperties": { "^x": count }, "additionalProperties": false }),
            json!({ "x": "1" }),
            json!({ "x": 1 }),
        ),
        (json!({ "$ref": "#/$defs/Tree" }), json!(r#"["[\"[]\"]"]"#), json!([[[]]])),
        (of("array"), json!(r#"["1e999 \" 1e999"]"#), json!(["1e999 \" 1e999"])),
    ] {
        assert_eq!(given(&schema, sent), Ok(expected), "{schema}");
    }
}

#[test]
fn text_that_spells_no_exact_value_is_refused() {
    let no_json = ["", "NaN", "inf", "Infinity", "0x10", "007", "1,000", "1_0", "2 3", "$5", "٣"];
    let inexact = ["1e999", "1e-999", "18446744073709551617", "9007199254740993.0"];
    for text in no_json.into_iter().chain(inexact).chain(["1.00000000000000000001", "true"]) {
        assert!(given(&of("number"), json!(text)).unwrap_err().contains("a number"), "{text}");
    }
    for (kind, text) in [
        ("integer", "2.5"),
        ("integer", "null"),
        ("boolean", "1"),
        ("boolean", "yes"),
        ("array", "[1,"),
        ("array", "{}"),
        ("array", "[18446744073709551617]"),
    ] {
        assert!(given(&of(kind), json!(text)).is_err(), "{text}");
    }
}

#[test]
fn text_stays_where_any_text_is_allowed() {
    let either = json!({ "anyOf": [of("integer"), of("string")] });
    for schema in [of("string"), of(["integer", "string", "null"]), either, json!({})] {
        for text in ["007", "7", "true", "null", "[1]"] {
            let beside = json!({ "prefixItems": [schema, of("integer")] });
            assert_eq!(given(&beside, json!([text, "1"])), Ok(json!([text, 1])));
        }
    }
    assert!(given(&json!({ "enum": ["auto", 7] }), json!("7")).is_err());
}

#[test]
fn the_branch_that_a_tag_picks_decides() {
    let named = json!({ "oneOf": [tagged("id", of("string")), tagged("count", of("integer"))] });
    let numbered = json!({ "oneOf": [tagged(1, of("string")), tagged(2, of("integer"))] });
    for (schema, sent_tag, tag, value) in [
        (&named, "id", json!("id"), json!("7")),
        (&named, "count", json!("count"), json!(7)),
        (&numbered, "1", json!(1), json!("7")),
        (&numbered, "2", json!(2), json!(7)),
    ] {
        let sent = json!({ "tag": sent_tag, "value": "7" });
        assert_eq!(given(schema, sent), Ok(json!({ "tag": tag, "value": value })));
    }
}

#[test]
fn all_the_arguments_may_be_one_text_and_only_real_faults_are_reported() {
    let properties = json!({ "a": of("integer"), "b": of("string") });
    let signature = Signature::new("tool", "", json!({ "properties": properties })).unwrap();
    assert_eq!(signature.check(&json!(r#"{"a": "1"}"#)), Ok(json!({ "a": 1 })));
    assert_eq!(signature.check(&json!({ "a": "null" })), Ok(json!({})));
    let mismatches = signature.check(&json!({ "a": "1", "b": 2 })).unwrap_err();
    assert_eq!(mismatches.iter().map(|it| &it.field).collect::<Vec<_>>(), ["b"]);
}

#[test]
fn the_limits_hold_for_what_was_inside_the_text() {
    let nested = |depth| json!("[".repeat(depth) + &"]".repeat(depth));
    assert!(given(&of("array"), nested(48)).is_ok());
    assert!(given(&of("array"), nested(49)).unwrap_err().contains("48 levels"));
    assert!(given(&of("array"), nested(100_000)).is_err());

    let step = json!({ "properties": { "a": { "$ref": "#" } } });
    let doubling = json!({ "type": "object", "allOf": [step, step] });
    let deep = (0..40).fold(json!("{}"), |inner, _| json!({ "a": inner }));
    let signature = Signature::new("tool", "", doubling).unwrap();
    let mismatches = signature.check(&json!({ "a": deep.to_string() })).unwrap_err();
    assert!(mismatches[0].expected.contains("too long to check"), "{mismatches:?}");
}

#[test]
fn a_long_list_of_quoted_values_is_converted() {
    let counts = json!({ "type": "array", "items": { "$ref": "#/$defs/Count" } });
    assert_eq!(given(&counts, json!(vec!["1"; 20_000])), Ok(json!(vec![1; 20_000])));
}

/// A schema, a value that fits it, and that value with some of its parts quoted.
fn sample(rng: &mut StdRng, depth: usize, defs: &mut Map<String, Value>) -> [Value; 3] {
    let plain = |kind: &str, value: Value| [of(kind), value.clone(), value];
    let [schema, value, sent] = match rng.random_range(0..if depth == 0 { 4 } else { 11 }) {
        0 => plain("integer", json!(rng.random::<i64>() >> rng.random_range(0..64))),
        1 => plain("number", json!(rng.random::<f64>() * 10f64.powi(rng.random_range(-20..20)))),
        2 => plain("boolean", json!(rng.random::<bool>())),
        3 => plain("string", json!(["007", "7", "null", "[1]", "a"][rng.random_range(0..5)])),
        wrapper => {
            let [schema, value, sent] = sample(rng, depth - 1, defs);
            let wrap = |schema, around: fn(Value) -> Value| {
                [schema, around(value.clone()), around(sent.clone())]
            };
            match wrapper {
                4 => wrap(json!({ "type": "array", "items": schema }), |it| json!([it, it])),
                5 => wrap(json!({ "type": "array", "prefixItems": [{}, schema] }), |it| {
                    json!(["1", it])
                }),
                6 => wrap(
                    json!({ "type": "object", "additionalProperties": schema }),
                    |it| json!({ "a/b": it }),
                ),
                7 => wrap(
                    json!({ "oneOf": [tagged("a", json!({})), tagged("b", schema)] }),
                    |it| json!({ "tag": "b", "value": it }),
                ),
                8 => return wrap(json!({ "anyOf": [of("null"), schema] }), |it| it),
                9 => return wrap(json!({ "allOf": [{}, schema] }), |it| it),
                _ => {
                    let name = defs.len().to_string();
                    defs.insert(name.clone(), schema);
                    return wrap(json!({ "$ref": format!("#/$defs/{name}") }), |it| it);
                }
            }
        }
    };
    let quotes = !value.is_string() && rng.random();
    [schema, value, if quotes { json!(format!(" {sent}")) } else { sent }]
}

#[test]
fn however_it_is_quoted_the_tool_gets_the_same_value() {
    let mut quoted = 0;
    for seed in 0..500 {
        let mut defs = Map::new();
        let [schema, value, sent] = sample(&mut StdRng::seed_from_u64(seed), 5, &mut defs);
        let root = json!({ "properties": { "a": schema, "b": of("integer") }, "$defs": defs });
        let signature = Signature::new("tool", "", root).unwrap();
        let expected = json!({ "a": value, "b": 1 });
        for arguments in [&expected, &json!({ "a": sent, "b": "1" })] {
            assert_eq!(signature.check(arguments).as_ref(), Ok(&expected), "seed {seed}");
        }
        quoted += usize::from(sent != value);
    }
    assert!(quoted > 200, "only {quoted} samples had quotes");
}
