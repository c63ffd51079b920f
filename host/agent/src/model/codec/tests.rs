use super::*;
use crate::model::Stop;

fn decode(codec: Codec, events: impl IntoIterator<Item = Value>) -> Result<Reply, Fault> {
    let mut decoder = codec.decoder(&Settings::default());
    for event in events {
        let _ = decoder.push(Frame::Json(event), &mut |_| {})?;
    }
    decoder.finish()
}

/// Each fragment is `[index, id, name, arguments]`, and each call comes back as `name{…}`.
fn assemble(fragments: &Value, finish_reason: &str) -> Vec<String> {
    let deltas = fragments.as_array().unwrap().iter().map(|parts| {
        let call = json!({ "index": parts[0], "id": parts[1], "function": { "name": parts[2], "arguments": parts[3] } });
        json!({ "choices": [{ "delta": { "tool_calls": [call] } }] })
    });
    let end = json!({ "choices": [{ "finish_reason": finish_reason }] });
    let show = |call: ToolCall| match call.arguments {
        Arguments::Json(arguments) => format!("{}{arguments}", call.name),
        Arguments::Cut(_) => format!("{} cut", call.name),
        Arguments::Malformed { .. } => format!("{} malformed", call.name),
    };
    decode(Codec::Chat, deltas.chain([end])).unwrap().calls.into_iter().map(show).collect()
}

const ONE: &str = r#"{"a":1}"#;
const TWO: &str = r#"{"a":2}"#;
const OPEN: &str = r#"{"a":"#;

#[test]
fn fragments_of_one_call_make_one_call() {
    for (habit, fragments) in [
        ("by the book", json!([[0, "x", "fn", ""], [0, null, null, OPEN], [0, null, null, "1}"]])),
        ("no index", json!([[null, "x", "fn", OPEN], [null, "", "", "1}"]])),
        ("name repeated", json!([[0, "x", "fn", OPEN], [0, "x", "fn", "1}"], [0, "x", "fn", ""]])),
        ("name in pieces", json!([[0, "x", "f", ""], [0, null, "n", ONE]])),
        ("name last", json!([[0, "x", null, ONE], [0, null, "fn", null]])),
        (
            "new id each time",
            json!([[0, "x", "fn", ""], [0, "y", "fn", OPEN], [0, "z", null, "1}"]]),
        ),
        ("new index each time", json!([[0, "x", "fn", OPEN], [1, null, null, "1}"]])),
        ("opens with {}", json!([[0, "x", "fn", "{}"], [0, null, null, ONE]])),
        ("cumulative", json!([[0, "x", "fn", OPEN], [0, "x", "fn", ONE]])),
        ("recap", json!([[0, "x", "fn", ONE], [0, "x", "fn", ONE]])),
        ("object", json!([[0, "x", "fn", { "a": 1 }]])),
        ("encoded twice", json!([[0, "x", "fn", json!(ONE).to_string()]])),
        ("empty trailer", json!([[0, "x", "fn", ONE], [1, "", "", ""]])),
    ] {
        assert_eq!(assemble(&fragments, "stop"), [format!("fn{ONE}")], "{habit}");
    }
}

#[test]
fn fragments_of_two_calls_make_two_calls() {
    for (habit, fragments) in [
        (
            "interleaved",
            json!([
                [0, "x", "f", OPEN],
                [1, "y", "f", OPEN],
                [0, null, null, "1}"],
                [1, null, null, "2}"]
            ]),
        ),
        (
            "interleaved by id",
            json!([
                [0, "x", "f", OPEN],
                [0, "y", "f", ""],
                [0, "x", null, "1}"],
                [0, "y", null, TWO]
            ]),
        ),
        ("index 0 twice", json!([[0, "x", "f", ONE], [0, "y", "f", TWO]])),
        ("one id twice", json!([[0, "x", "f", ONE], [1, "x", "f", TWO]])),
        ("one id and index twice", json!([[0, "x", "f", ONE], [0, "x", "f", TWO]])),
        ("neither id nor index", json!([[null, null, "f", ONE], [null, null, "f", TWO]])),
        (
            "neither, in pieces",
            json!([[null, null, "f", ONE], [null, null, "f", ""], [null, null, null, TWO]]),
        ),
        ("huge index", json!([[7, "x", "f", ONE], [u64::MAX, "y", "f", TWO]])),
    ] {
        assert_eq!(assemble(&fragments, "stop"), [format!("f{ONE}"), format!("f{TWO}")], "{habit}");
    }
}

#[test]
fn arguments_are_never_repaired() {
    for (sent, finish_reason, expected) in [
        (json!(""), "stop", "f{}"),
        (json!(null), "stop", "f{}"),
        (json!("null"), "stop", "f{}"),
        (json!(""), "length", "f cut"),
        (json!(OPEN), "length", "f cut"),
        (json!(OPEN), "tool_calls", "f cut"),
        (json!({ "a": "par" }), "length", "f cut"),
        (json!("{}"), "length", "f{}"),
        (json!("{a: 1}"), "stop", "f malformed"),
        (json!("[".repeat(10_000)), "stop", "f malformed"),
    ] {
        assert_eq!(assemble(&json!([[0, "x", "f", sent]]), finish_reason), [expected]);
    }
}

#[test]
fn a_stream_without_its_last_event_is_no_reply() {
    for (codec, event) in [
        (Codec::Chat, json!({ "choices": [{ "delta": { "content": "a" } }] })),
        (
            Codec::Anthropic,
            json!({ "type": "message_delta", "delta": { "stop_reason": "end_turn" } }),
        ),
        (Codec::Responses, json!({ "type": "response.output_text.delta", "delta": "a" })),
    ] {
        assert_eq!(decode(codec, [event]), Err(Fault::unfinished()));
    }
}

#[test]
fn a_whole_document_is_read_like_a_stream() {
    let usage = json!({ "input_tokens": 4, "cache_read_input_tokens": 5, "output_tokens": 2 });
    let chat = json!({
        "choices": [{ "message": { "content": "a", "tool_calls": [{ "function": { "name": "f", "arguments": ONE } }] } }],
        "usage": { "prompt_tokens": 9, "completion_tokens": 2 },
    });
    let blocks = json!([{ "type": "text", "text": "a" }, { "type": "tool_use", "name": "f", "input": { "a": 1 } }]);
    let output = json!([
        { "type": "message", "content": [{ "type": "output_text", "text": "a" }] },
        { "type": "function_call", "name": "f", "arguments": ONE },
    ]);
    let expected = Reply {
        text: "a".into(),
        calls: vec![ToolCall::new("f", json!({ "a": 1 }))],
        usage: Some(Usage { input: 9, output: 2 }),
        ..Reply::default()
    };
    for (codec, document) in [
        (Codec::Chat, chat),
        (Codec::Anthropic, json!({ "type": "message", "content": blocks, "usage": usage })),
        (
            Codec::Responses,
            json!({ "status": "completed", "output": output, "usage": { "input_tokens": 9, "output_tokens": 2 } }),
        ),
    ] {
        let mut expected = expected.clone();
        expected.cache.read = if codec == Codec::Anthropic { 5 } else { 0 };
        assert_eq!(decode(codec, [document]).unwrap(), expected, "{codec:?}");
    }
}

#[test]
fn the_output_cap_cuts_the_last_call_in_every_api() {
    let anthropic = json!({ "content": [{ "type": "tool_use", "name": "f", "input": {} }], "stop_reason": "max_tokens" });
    let responses = json!({ "status": "incomplete", "output": [{ "type": "function_call", "name": "f", "arguments": "" }] });
    for (codec, document) in [(Codec::Anthropic, anthropic), (Codec::Responses, responses)] {
        let reply = decode(codec, [document]).unwrap();
        assert!(reply.stop == Stop::Cut && matches!(reply.calls[0].arguments, Arguments::Cut(_)));
    }
}

#[test]
fn reasoning_that_the_api_would_refuse_is_not_echoed() {
    let call = json!({ "type": "function_call", "name": "f", "arguments": "{}" });
    let sealed = json!({ "type": "reasoning", "encrypted_content": "x" });
    let echo =
        |output: Value| decode(Codec::Responses, [json!({ "output": output })]).unwrap().echo;
    assert_eq!(echo(json!([sealed, call, sealed])).unwrap().data, json!([sealed, call]));
    assert_eq!(echo(json!([{ "type": "reasoning", "id": "rs_1" }, call])), None);
}

#[test]
fn frames_of_any_shape_cause_no_panic() {
    let kinds = [
        "content_block_start",
        "content_block_delta",
        "message_stop",
        "response.output_item.done",
        "response.completed",
        "",
    ];
    for odd in [json!(null), json!(-1), json!("x"), json!([[]]), json!({ "type": "tool_use" })] {
        let inner = json!({ "tool_calls": [odd], "content": odd, "output": [odd], "partial_json": "1", "extra": odd });
        let frame = |kind| json!({ "type": kind, "choices": [{ "delta": inner }, odd], "content_block": odd, "delta": inner, "item": odd, "response": inner });
        for codec in [Codec::Anthropic, Codec::Responses] {
            assert_eq!(decode(codec, kinds.map(frame)).unwrap().text, "");
        }
        assert_eq!(decode(Codec::Chat, kinds.map(frame)), Err(Fault::unfinished()));
    }
}
