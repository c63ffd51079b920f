use serde_json::{Map, Value, json};

use super::*;

fn signature(schema: Value) -> Signature {
    Signature::new("tool", "", schema).unwrap()
}

fn refusal(schema: Value) -> String {
    Signature::new("stranger", "", schema).unwrap_err().to_string()
}

fn mismatches(signature: &Signature, arguments: Value) -> Vec<[String; 3]> {
    let found = signature.check(&arguments).unwrap_err();
    found.into_iter().map(|Mismatch { field, expected, sent }| [field, expected, sent]).collect()
}

fn refund() -> Signature {
    signature(json!({
        "type": "object",
        "properties": {
            "order": { "type": "string", "pattern": "^A[0-9]{4}$" },
            "amount": { "type": "integer", "minimum": 1 },
            "rate": { "type": "number" },
            "lines": { "type": "array", "items": { "$ref": "#/$defs/Line" } },
            "gift": { "anyOf": [{ "$ref": "#/$defs/Line" }, { "type": "null" }] },
        },
        "required": ["order"],
        "additionalProperties": false,
        "$defs": { "Line": { "type": "object", "properties": { "count": { "type": "integer" } } } },
    }))
}

#[test]
fn a_mismatch_gives_the_field_what_was_expected_and_what_was_sent() {
    for (arguments, expected) in [
        (json!({}), ["order", "a string (required)", "nothing"]),
        (json!({ "order": null }), ["order", "a string", "null"]),
        (json!({ "order": "x" }), ["order", "a string that matches ^A[0-9]{4}$", "\"x\""]),
        (json!({ "order": "A1001", "amount": "six" }), ["amount", "an integer", "\"six\""]),
        (json!({ "order": "A1001", "amount": 0 }), ["amount", "at least 1", "0"]),
        (
            json!({ "order": "A1001", "lines": [{ "count": 1.5 }] }),
            ["lines.0.count", "an integer", "1.5"],
        ),
        (json!({ "order": "A1001", "gift": { "count": [] } }), ["gift.count", "an integer", "[]"]),
        (json!({ "order": "A1001", "gift": 3 }), ["gift", "an object or null", "3"]),
        (
            json!({ "order": "A1001", "a/b": 1 }),
            ["a/b", "no such field (the fields are order, amount, rate, lines, gift)", "1"],
        ),
        (json!([1]), ["arguments", "an object", "[1]"]),
    ] {
        assert_eq!(mismatches(&refund(), arguments), [expected]);
    }
}

#[test]
fn a_tool_without_parameters_names_the_field_that_it_was_sent() {
    let bare = signature(json!({ "type": "object", "additionalProperties": false }));
    assert_eq!(mismatches(&bare, json!({ "x": 1 })), [["x", "no such field", "1"]]);
}

#[test]
fn mismatches_are_few_and_short() {
    let lines = vec![json!({ "count": "汉".repeat(1000) }); 50];
    let found = mismatches(&refund(), json!({ "order": "A1001", "lines": lines }));
    assert_eq!(found.len(), 10);
    assert_eq!(found[0][2].chars().count(), 201);
}

#[test]
fn a_whole_number_becomes_an_integer_only_where_one_is_wanted() {
    let sent = json!({ "order": "A1001", "amount": 600.0, "rate": 2.0, "gift": { "count": 1e3 } });
    let run = json!({ "order": "A1001", "amount": 600, "rate": 2.0, "gift": { "count": 1000 } });
    assert_eq!(refund().check(&sent), Ok(run));
}

#[test]
fn null_for_an_optional_field_is_dropped_unless_the_field_admits_it() {
    let checked = refund().check(&json!({ "order": "A1001", "amount": null, "gift": null }));
    assert_eq!(checked, Ok(json!({ "order": "A1001", "gift": null })));
}

#[test]
fn names_are_normalized_or_refused() {
    assert_eq!(
        Signature::new("files.read v2", "", json!({})).unwrap().spec().name,
        "files_read_v2"
    );
    assert_eq!(normalize_name(&"a".repeat(100)).len(), 64);
    assert!(Signature::new("天气", "", json!({})).unwrap_err().to_string().contains("天气"));
}

#[test]
fn a_union_at_the_root_is_flattened_for_the_model_and_still_enforced() {
    let branch = |kind: &str, field: &str| json!({ "properties": { "kind": { "const": kind }, field: { "type": "array" } }, "required": ["kind", field] });
    let union = signature(
        json!({ "oneOf": [branch("a", "x"), { "$ref": "#/$defs/B" }], "$defs": { "B": branch("b", "y") } }),
    );
    let offered = &union.spec().input_schema;
    let list = json!({ "type": "array", "items": {} });
    assert_eq!((&offered["type"], offered.get("oneOf")), (&json!("object"), None));
    assert_eq!(offered["required"], json!(["kind"]));
    assert_eq!(
        offered["properties"],
        json!({ "kind": { "anyOf": [{ "const": "a" }, { "const": "b" }] }, "x": list, "y": list })
    );
    assert!(union.check(&json!({ "kind": "b", "y": [] })).is_ok());
    assert!(union.check(&json!({ "kind": "b", "x": [] })).is_err());
}

#[test]
fn an_unsafe_schema_is_refused_by_the_name_of_its_tool() {
    let deep = (0..100).fold(json!({}), |inner, _| json!({ "not": inner }));
    let doubling = |n: usize| {
        let next = json!({ "$ref": format!("#/$defs/{}", n + 1) });
        (n.to_string(), if n == 20 { json!({}) } else { json!({ "allOf": [next, next] }) })
    };
    for (schema, cause) in [
        (json!({ "type": "string" }), "does not describe an object"),
        (json!(7), "does not describe an object"),
        (json!({ "$ref": "http://127.0.0.1/schema.json" }), "no part of it"),
        (json!({ "properties": { "a": { "$ref": "file:///schema.json" } } }), "no part of it"),
        (json!({ "$ref": "#/$defs/Missing" }), "no part of it"),
        (json!({ "anyOf": [{ "$ref": "#" }] }), "cycle"),
        (json!({ "$dynamicRef": "#a" }), "dynamic"),
        (json!({ "properties": { "a": { "$id": "urn:a", "$ref": "#" } } }), "nested `$id`"),
        (
            json!({ "$ref": "#/$defs/0", "$defs": (0..=20).map(doubling).collect::<Map<_, _>>() }),
            "expands",
        ),
        (json!({ "description": "x".repeat(200_000) }), "bytes"),
        (deep, "levels deep"),
        (
            json!({ "anyOf": vec![json!({ "$ref": "#/$defs/A" }); 2000], "$defs": { "A": { "title": "x".repeat(50_000) } } }),
            "expands",
        ),
        (json!({ "allOf": vec![json!({ "pattern": "a{999}" }); 65] }), "patterns"),
    ] {
        let message = refusal(schema);
        assert!(message.contains("`stranger`") && message.contains(cause), "{message}");
    }
}

#[test]
fn a_recursive_type_works_and_an_exponential_one_is_stopped() {
    let nested = (0..40).fold(json!({}), |inner, _| json!({ "a": inner }));
    let step = json!({ "properties": { "a": { "$ref": "#" } } });
    assert!(signature(step.clone()).check(&nested).is_ok());
    let found = mismatches(&signature(json!({ "allOf": [step, step] })), nested);
    assert!(found[0][1].contains("too long to check"));
}

#[test]
fn no_pattern_can_hang_the_check() {
    let matching =
        |pattern: &str| signature(json!({ "properties": { "a": { "pattern": pattern } } }));
    let text = |length| json!({ "a": "a".repeat(length) + "!" });
    assert!(mismatches(&matching("^(a+)+$"), text(100_000))[0][1].contains("matches"));
    assert!(
        mismatches(&matching("(a{90}){90}b"), text(1 << 20))[0][1].contains("too long to check")
    );
}

#[test]
fn a_schema_that_does_not_compile_refuses_every_call() {
    for property in [json!({ "pattern": "(?=a)" }), json!({ "type": "text" })] {
        let broken = signature(json!({ "properties": { "a": property } }));
        assert!(broken.verify().is_err());
        assert!(mismatches(&broken, json!({}))[0][1].contains("does not compile"));
    }
}

#[test]
fn large_arguments_pass_up_to_the_limit() {
    let lines = vec![json!({ "count": 1 }); 20_000];
    assert!(refund().check(&json!({ "order": "A1001", "lines": lines })).is_ok());
    let text = signature(json!({ "properties": { "a": { "type": "string" } }, "required": ["a"] }));
    assert!(text.check(&json!({ "a": "x".repeat(7 << 20) })).is_ok());
    assert!(mismatches(&text, json!({ "a": "x".repeat(9 << 20) }))[0][1].contains("at most"));
}

#[test]
fn an_optional_null_is_not_named_beside_a_real_mistake() {
    let properties = json!({ "path": { "type": "string" }, "end": { "type": "integer" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["path"] });
    let tool = Signature::new("read", "Reads.", schema).unwrap();
    let mistakes = |args| tool.check(&args).unwrap_err();
    assert_eq!(mistakes(json!({ "path": [], "end": null })), mistakes(json!({ "path": [] })));
    assert_ne!(mistakes(json!({ "path": null })), mistakes(json!({})));
}
