//! Whatever a server sends, in whatever chunks.

use super::codec::Codec;
use super::history::Request;
use super::settings::Settings;
use super::stream::Stream;
use super::{Prompt, Reply, ToolResult, Turn};

const CHAT: &[&str] = &[
    "data:{\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\ndata:{\n\n",
    r#": wait

data: {"choices":[{"delta":{"role":"assistant","content":"汉🙂","reasoning_content":"hm"}}]}

data: {"choices":[{"delta":{"content":[{"text":"b"}]},"finish_reason":"length"}]}

data: {"choices":[],"usage":{"prompt_tokens":3,"completion_tokens":2}}

data: [DONE]

"#,
    r#"data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"x","function":{"name":"f","arguments":"{\"a\":"}}]}}]}

data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"1}","sig":"s"}}]}}]}

data: {"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","text":"t","index":0}]}}]}

data: {"choices":[{"delta":{"function_call":{"name":"g","arguments":{}}},"finish_reason":"stop"}]}

"#,
    r#"{"choices":[{"message":{"content":"a","refusal":null,"tool_calls":[{"name":"f"}]}}]}"#,
    "event: error\r\ndata: {\"code\":500}\r\n\r\n",
];
const RESPONSES: &[&str] = &[
    r#"event: x
data: {"type":"response.output_text.delta","delta":"汉🙂"}

data: {"type":"response.output_item.done","item":{"type":"reasoning","encrypted_content":"e","summary":[{"text":"t"}]}}

data: {"type":"response.output_item.done","item":{"type":"message","content":[{"text":"汉🙂"}]}}

data: {"type":"response.output_item.done","item":{"type":"function_call","id":"i","call_id":"c","name":"f","arguments":"{}"}}

data: {"type":"response.completed","response":{"status":"completed","usage":{"input_tokens":3}}}

"#,
    r#"{"status":"incomplete","incomplete_details":{"reason":"content_filter"},"output":[{"type":"message","content":[{"type":"refusal","refusal":"no"}]}]}"#,
];
const ANTHROPIC: &[&str] = &[
    r#"data: {"type":"message_start","message":{"usage":{"input_tokens":3,"cache_read_input_tokens":1}}}

data: {"type":"content_block_start","index":0,"content_block":{"type":"thinking"}}

data: {"type":"content_block_delta","index":0,"delta":{"thinking":"hm","signature":"s"}}

data: {"type":"content_block_start","index":1,"content_block":{"type":"text","text":"汉"}}

data: {"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"x","name":"f","input":{}}}

data: {"type":"content_block_delta","index":2,"delta":{"partial_json":"{\"a\":1}"}}

data: {"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"output_tokens":2}}

data: {"type":"message_stop"}

"#,
    r#"{"content":[{"type":"text","text":"a"},{"type":"tool_use","name":"f","input":{}}],"stop_reason":"refusal"}"#,
];

/// The text that was passed on, and the reply or the fault.
fn decode(codec: Codec, body: &[u8], chunk_bytes: usize) -> (String, Result<Reply, String>) {
    let (mut stream, mut streamed) =
        (Stream::new(codec.decoder(&Settings::default())), String::new());
    let mut chunks = body.chunks(chunk_bytes);
    let reply = loop {
        match stream.push(chunks.next(), &mut |text| streamed.push_str(text)) {
            Ok(flow) if flow.is_continue() => {}
            Ok(_) => break stream.finish(),
            Err(fault) => break Err(fault),
        }
    };
    (streamed, reply.map_err(|fault| format!("{fault:?}")))
}

fn check(codec: Codec, body: &[u8]) -> Option<()> {
    let whole = decode(codec, body, usize::MAX);
    for chunk_bytes in [1, 2 + body.len() % 61] {
        assert_eq!(decode(codec, body, chunk_bytes), whole, "in chunks of {chunk_bytes}");
    }
    let reply = whole.1.ok()?;

    // The next request has a result for each call.
    let result =
        |number| ToolResult { id: format!("c{number}"), text: "\u{1}".into(), failed: false };
    let step = Turn::Step { reply: &reply, results: (0..reply.calls.len()).map(result).collect() };
    let prompt = Prompt { system: "", tools: &[], turns: vec![Turn::User("go".into()), step] };
    let request =
        codec.encode(&Request::native(&prompt, &Settings::default()), &Settings::default());
    assert!(request.to_string().matches(r#""\u0001""#).count() >= reply.calls.len(), "{request}");
    Some(())
}

#[test]
fn chat_streams() {
    paddock_fuzz::bytes!(1000, CHAT, |body| check(Codec::Chat, body));
}

#[test]
fn responses_streams() {
    paddock_fuzz::bytes!(500, RESPONSES, |body| check(Codec::Responses, body));
}

#[test]
fn anthropic_streams() {
    paddock_fuzz::bytes!(500, ANTHROPIC, |body| check(Codec::Anthropic, body));
}
