//! A server's result, as the text that a model gets.

use serde_json::Value;

use crate::runtime::shorten;

/// The text of a `CallToolResult`, which is an error if the tool says so.
pub(super) fn text_of(result: &Value) -> Result<String, String> {
    let blocks = result["content"].as_array().map_or(&[][..], Vec::as_slice);
    let mut parts: Vec<_> = blocks.iter().map(block).collect();
    let structured = &result["structuredContent"];
    if !structured.is_null() && !parts.iter().any(|text| says_the_same(text, structured)) {
        parts.push(structured.to_string());
    }
    let text = parts.join("\n");
    if result["isError"] == true { Err(text) } else { Ok(text) }
}

/// Servers repeat a structured result as text, or wrap their text in one.
fn says_the_same(text: &str, structured: &Value) -> bool {
    let parsed = serde_json::from_str::<Value>(text).ok();
    let is_same = |value: &Value| value == text || parsed.as_ref() == Some(value);
    let wrapper = structured.as_object().filter(|fields| fields.len() == 1);
    is_same(structured) || wrapper.is_some_and(|fields| fields.values().any(is_same))
}

fn block(block: &Value) -> String {
    let word = |value: &Value| shorten(value.as_str().unwrap_or("unknown"), 500);
    let left_out = |what: &str, media: &Value, base64: &Value| {
        let bytes = base64.as_str().map_or(0, |it| it.trim_end_matches('=').len() * 3 / 4);
        format!("[{what} that cannot be shown: {}, {bytes} bytes]", word(&media["mimeType"]))
    };
    let resource = &block["resource"];
    match (block["type"].as_str(), resource["text"].as_str()) {
        (Some("text"), _) => block["text"].as_str().unwrap_or_default().to_owned(),
        (Some("image"), _) => left_out("an image", block, &block["data"]),
        (Some("audio"), _) => left_out("a sound", block, &block["data"]),
        (Some("resource"), Some(text)) => format!("[{}]\n{text}", word(&resource["uri"])),
        (Some("resource"), None) => {
            left_out(&format!("a file, {},", word(&resource["uri"])), resource, &resource["blob"])
        }
        (Some("resource_link"), _) => {
            format!("[a link to {}: {}]", word(&block["name"]), word(&block["uri"]))
        }
        _ => format!("[content that cannot be shown, of type {}]", word(&block["type"])),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::text_of;

    #[test]
    fn a_structured_result_is_given_once() {
        let with = |text: &str, structured| {
            text_of(
                &json!({ "content": [{ "type": "text", "text": text }], "structuredContent": structured }),
            )
        };
        assert_eq!(with(r#"{ "a": 1 }"#, json!({ "a": 1 })).unwrap(), r#"{ "a": 1 }"#);
        assert_eq!(with("hi", json!({ "content": "hi" })).unwrap(), "hi");
        assert_eq!(with("Found.", json!({ "a": 1 })).unwrap(), "Found.\n{\"a\":1}");
        assert_eq!(text_of(&json!({ "structuredContent": [1] })).unwrap(), "[1]");
    }

    #[test]
    fn what_is_not_text_is_named() {
        let content = json!([
            { "type": "audio", "mimeType": "audio/wav", "data": "AAAAAA==" },
            { "type": "resource", "resource": { "uri": "x:a", "text": "words" } },
            { "type": "resource", "resource": { "uri": "x:b", "blob": "AAAA" } },
            { "type": "resource_link", "name": "c", "uri": "x:c" },
            { "type": "video" },
        ]);
        let expected = "[a sound that cannot be shown: audio/wav, 4 bytes]\n[x:a]\nwords\n\
            [a file, x:b, that cannot be shown: unknown, 3 bytes]\n[a link to c: x:c]\n\
            [content that cannot be shown, of type video]";
        assert_eq!(text_of(&json!({ "content": content, "isError": true })).unwrap_err(), expected);
    }
}
