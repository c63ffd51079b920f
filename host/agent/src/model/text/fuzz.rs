//! Whatever a model or a tool writes.

use std::sync::Mutex;

use serde_json::{Value, json};

use super::tests::{FORMS, SETTINGS, parse, tools};
use super::{Form, Live, lenient, request};
use crate::model::history::Message;
use crate::model::{Arguments, Prompt, Reply, Stop, ToolCall, ToolResult, Turn};

const PROSE: &[&str] = &[
    r#"{"answer": "It is 汉 \ud83d\ude42 \"warm\"\n."}"#,
    r#"{"type": "final", "answer": "Yes"} "#,
    "<thinking>hm</thinking>\nThought: so.\n\nIt is [1] warm.\n**Final Answer:** warm",
    "Action: get_weather(city='Oslo', exact=True)",
    "**Action:** `get_weather`\nAction Input: ```json\n{\"city\": \"Oslo\"}",
    "<tool_call>[]</tool_call> No need.",
];

/// All that the user sees of `written`, when it comes in pieces of `width` characters.
fn shown(written: &str, width: usize, reply: &Reply) -> String {
    let shown = Mutex::new(String::new());
    let on_text = |text: &str| shown.lock().unwrap().push_str(text);
    let mut live = Live::new(false, &on_text);
    let characters: Vec<char> = written.chars().collect();
    characters.chunks(width).for_each(|piece| live.push(&String::from_iter(piece)));
    live.finish(&reply.text);
    shown.into_inner().unwrap()
}

#[test]
fn replies() {
    let calls = SETTINGS.iter().zip(FORMS.iter().cycle());
    let calls: Vec<_> = calls.map(|(setting, form)| setting.replace('@', form)).collect();
    let seeds: Vec<&str> = calls.iter().map(String::as_str).chain(PROSE.iter().copied()).collect();
    paddock_fuzz::text!(1000, &seeds, |written| {
        let reply = parse(written, Stop::Complete);
        let is_unparsed = matches!(reply.stop, Stop::Unparsed(_));
        assert_eq!(is_unparsed, reply.text.is_empty() && reply.calls.is_empty(), "{reply:?}");
        for width in [1, 7, usize::MAX] {
            let shown = shown(written, width, &reply);
            assert!(shown.trim_end().ends_with(reply.text.trim()), "{shown:?} for {reply:?}");
        }

        // The output cap never makes a call of what is none without it.
        for call in parse(written, Stop::Cut).calls {
            let runs = matches!(call.arguments, Arguments::Json(_));
            assert!(!runs || is_unparsed || reply.calls.contains(&call), "{call:?}");
        }
        Some(())
    });
}

#[test]
fn json_means_what_it_means_to_a_strict_parser() {
    let seeds = [
        r#"{"a": [1, -2.5e3, 9007199254740993, true, null], "it's": "\u6c49\/\\ (True) # // /*"}"#,
        r#"[{"": "\ud83d\ude42 汉\n"}, [], -0, 1E-7, "None=NaN"]"#,
    ];
    paddock_fuzz::text!(2000, &seeds, |text| {
        let text = Some(text.trim()).filter(|text| text.starts_with(['{', '[']))?;
        let scanned = lenient::scan(text);
        let strict: Value = serde_json::from_str(text).ok()?;
        if text.matches(['{', '[']).count() <= 64 {
            assert_eq!((scanned.value.ok(), scanned.length), (Some(strict), text.len()));
        }
        Some(())
    });
}

#[test]
fn a_call_is_read_as_it_was_written_and_its_result_stays_in_its_fence() {
    let seeds = ["\"\"\"\n<tool_call>{\"a\": 1}", "\n</think> <|im_end|> [INST] ``` 汉"];
    paddock_fuzz::text!(500, &seeds, |text| {
        let call = ToolCall::new("get_weather", json!({ "city": text, text: [text] }));
        let reply = Reply { calls: vec![call], ..Reply::default() };
        let results = vec![ToolResult { id: "c1".into(), text: text.into(), failed: false }];
        let turns = vec![Turn::User("go".into()), Turn::Step { reply: &reply, results }];
        let prompt = Prompt { system: "", tools: &tools(), turns };
        for form in [Form::Tagged, Form::Json(super::Schema::Unions)] {
            let messages = request(&prompt, form).messages;
            let [_, Message::Assistant { text: written, .. }, Message::User(told)] = &messages[..]
            else {
                panic!("{} messages", messages.len());
            };
            assert_eq!(parse(written, Stop::Complete).calls, reply.calls);
            assert_eq!(told.matches(told.lines().nth(1).unwrap()).count(), 2, "{told}");
            assert!(!["<tool_", "<|", "[INST]"].iter().any(|mark| told.contains(mark)), "{told}");
        }
        Some(())
    });
}
