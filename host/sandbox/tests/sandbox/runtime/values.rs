//! JSON to WIT and back, through a component that returns what it is given.

use base64::prelude::{BASE64_STANDARD, Engine};
use paddock_sandbox::runtime::Failure;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::functions::typed;
use super::{bare_call, output};

async fn call(tool: &str, arguments: Value) -> Result<String, Failure> {
    output(typed().await, bare_call(tool, arguments)).await
}

async fn echo(kind: &str, value: &Value) -> Result<String, Failure> {
    call(&format!("echo_{kind}"), json!({ "value": value })).await
}

async fn assert_round_trip(kind: &str, value: Value) {
    let returned: Value = serde_json::from_str(&echo(kind, &value).await.unwrap()).unwrap();
    // As text, which tells -0.0 from 0.0.
    assert_eq!(returned.to_string(), value.to_string(), "{kind}");
}

fn tagged(tag: &str, value: impl Into<Value>) -> Value {
    json!({ "tag": tag, "value": value.into() })
}

#[tokio::test]
async fn values_at_the_edges_round_trip() {
    for (kind, value) in [
        ("u64", json!(u64::MAX)),
        ("s64", json!(i64::MIN)),
        ("f32", json!(0.1)),
        ("f32", json!(3.402_823_5e38)),
        // The one float that narrowing from `f64` gets wrong.
        ("f32", json!(7.038_531e-26)),
        ("f64", json!(-0.0)),
        ("f64", json!(5e-324)),
        ("char", json!(char::MAX)),
        ("bytes", json!("")),
        ("list", json!([])),
        ("nested_option", Value::Null),
        ("nested_option", tagged("some", Value::Null)),
        ("nested_option", tagged("some", 0)),
    ] {
        assert_round_trip(kind, value).await;
    }
}

#[tokio::test]
async fn random_values_round_trip() {
    let rng = &mut StdRng::seed_from_u64(5);
    for _ in 0..50 {
        for (kind, value) in samples(rng) {
            assert_round_trip(kind, value).await;
        }
    }
}

fn samples(rng: &mut StdRng) -> Vec<(&'static str, Value)> {
    let single = Some(f32::from_bits(rng.random())).filter(|it| it.is_finite()).unwrap_or(0.0);
    let double = Some(f64::from_bits(rng.random())).filter(|it| it.is_finite()).unwrap_or(0.0);
    let flags = ["read", "write", "run-as-root"].into_iter().filter(|_| rng.random()).collect();
    let shapes = [
        json!({ "tag": "empty" }),
        tagged("circle", double),
        tagged("two-sides", rng.random::<[u32; 2]>()),
        tagged("portrait", person(rng)),
    ];
    let result = |rng: &mut StdRng| match rng.random() {
        true => tagged("ok", rng.random::<u32>()),
        false => tagged("err", text(rng)),
    };
    vec![
        ("bool", json!(rng.random::<bool>())),
        ("u8", json!(rng.random::<u8>())),
        ("u16", json!(rng.random::<u16>())),
        ("u32", json!(rng.random::<u32>())),
        ("u64", json!(rng.random::<u64>())),
        ("s8", json!(rng.random::<i8>())),
        ("s16", json!(rng.random::<i16>())),
        ("s32", json!(rng.random::<i32>())),
        ("s64", json!(rng.random::<i64>())),
        ("f32", json!(format!("{single:e}").parse::<f64>().unwrap())),
        ("f64", json!(double)),
        ("char", json!(rng.random::<char>())),
        ("bytes", json!(BASE64_STANDARD.encode(some(rng, |rng| rng.random::<u8>())))),
        ("list", json!(some(rng, text))),
        ("lists", json!(some(rng, |rng| some(rng, |rng| rng.random::<i32>())))),
        ("tuple", json!([rng.random::<u8>(), text(rng), rng.random::<bool>()])),
        ("option", json!(some(rng, |rng| rng.random::<u32>()).first())),
        ("results", json!(some(rng, result))),
        ("records", json!(some(rng, person))),
        ("enum", json!(["red", "green", "light-blue"].choose(rng))),
        ("flags", flags),
        ("variant", json!(shapes.choose(rng))),
    ]
}

fn some<T>(rng: &mut StdRng, make: impl Fn(&mut StdRng) -> T) -> Vec<T> {
    (0..rng.random_range(0..5)).map(|_| make(rng)).collect()
}

fn text(rng: &mut StdRng) -> String {
    String::from_iter(some(rng, |rng| rng.random::<char>()))
}

fn person(rng: &mut StdRng) -> Value {
    let (name, year, town) = (text(rng), rng.random::<u16>(), some(rng, text).pop());
    json!({ "first_name": name, "birth_year": year, "home_town": town })
}

#[tokio::test]
async fn a_string_is_the_output_as_it_is_and_a_top_level_err_is_a_failure() {
    assert_eq!(echo("string", &json!("say \"hi\"")).await.unwrap(), "say \"hi\"");
    assert_eq!(echo("result", &tagged("ok", 7)).await.unwrap(), "7");
    assert_eq!(echo("result", &tagged("err", "no")).await, Err(Failure::Tool("no".into())));
    assert!(matches!(echo("bare_result", &json!({ "tag": "err" })).await, Err(Failure::Tool(_))));
    assert_eq!(call("no_result", json!({ "value": "" })).await.unwrap(), "null");
}

#[tokio::test]
async fn what_json_spells_otherwise_is_understood() {
    assert_eq!(call("echo_option", json!({})).await.unwrap(), "null");
    assert_eq!(call("add", json!({ "left_side": 600.0, "right_side": -1 })).await.unwrap(), "599");
    assert_eq!(call("divide", json!({ "dividend": 1, "divisor": 0 })).await.unwrap(), r#""inf""#);
}

#[tokio::test]
async fn a_value_that_does_not_fit_names_its_field() {
    let old = json!({ "first_name": "A", "birth_year": 65536 });
    for (kind, value, expected) in [
        ("u8", json!(256), "`value` must be a whole number from 0 to 255, not 256"),
        ("u64", json!(-1), "`value` must be a whole number"),
        ("u64", json!(1.8446744073709552e19), "`value` must be a whole number"),
        ("s32", json!(1.5), "`value` must be a whole number"),
        ("f32", json!(1e39), "`value` must be a number that fits f32"),
        ("char", json!("ab"), "`value` must be exactly one character"),
        ("bytes", json!("!"), "`value` must be a base64 string"),
        ("tuple", json!([1, "a"]), "`value` must be an array of 3 items"),
        ("enum", json!("blue"), "`value` must be one of red, green, light-blue, not \"blue\""),
        ("flags", json!(["read", "read"]), "`value[1]` repeats `read`"),
        ("records", json!([old]), "`value[0].birth_year` must be a whole number"),
        ("record", json!({ "birth_year": 1 }), "`value.first_name` is missing"),
        ("record", json!({ "first-name": "A" }), "`value.first-name` is not one of the fields"),
        ("variant", json!({ "tag": "cube" }), "`value.tag` must be one of empty, circle"),
        ("variant", tagged("empty", 1), "`value.value` must be left out"),
    ] {
        let Err(Failure::Arguments(message)) = echo(kind, &value).await else { panic!("{value}") };
        assert!(message.starts_with(expected), "{message}");
    }
}

#[tokio::test]
async fn a_long_value_is_cut_between_characters() {
    let echo_within_1_kb = async |text: String| {
        let mut call = bare_call("echo_list", json!({ "value": [text] }));
        call.limits.output_kb = 1;
        output(typed().await, call).await.unwrap()
    };
    assert!(echo_within_1_kb("汉".repeat(340)).await.ends_with(r#"汉"]"#));
    for padding in ["x", "xx", "xxx"] {
        let cut = echo_within_1_kb(padding.to_owned() + &"汉".repeat(1000)).await;
        assert!(cut.len() <= 1024 && cut.contains("汉\n[cut at 1 KiB"), "{cut}");
    }
}
