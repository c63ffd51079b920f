//! A server that keeps the rules of Anthropic's Messages API. Its model thinks before every reply.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::*;

const MAX_MARKS: usize = 4;
const LOOKBACK: usize = 20;
const MAX_TOKENS: u64 = 128_000;
pub(super) const STALE: &str =
    "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";

/// A tool, the system prompt or a part of a message.
struct Block {
    path: String,
    /// Its role and its fields, less the cache mark.
    content: Value,
    marked: bool,
}

pub(super) struct Anthropic {
    player: Player,
    cache: Mutex<HashSet<u64>>,
}

impl Anthropic {
    pub(super) fn new(moves: impl IntoIterator<Item = Move>) -> Self {
        Self { player: Player::new(moves), cache: Mutex::default() }
    }

    pub(super) fn serve(moves: impl IntoIterator<Item = Move>) -> ModelServer {
        let vendor = Self::new(moves);
        ModelServer::with(move |request| vendor.respond(request))
    }

    pub(super) fn respond(&self, request: &Request) -> Response {
        let blocks = blocks(&request.body);
        let signature = match check(request, &blocks).and_then(|()| next_signature(&blocks)) {
            Ok(signature) => signature,
            Err(problem) => return refuse(&problem),
        };
        let thinking = json!({ "type": "thinking", "thinking": "Hm.", "signature": signature });
        let said = match self.player.next(request) {
            Move::Say(text) => json!({ "type": "text", "text": text }),
            Move::Call(name, input) => {
                let id = format!("toolu_{}", hash(&signature));
                json!({ "type": "tool_use", "id": id, "name": name, "input": input })
            }
        };
        let usage = self.usage(&blocks);
        Response::json(
            200,
            &json!({ "content": [thinking, said], "stop_reason": "end_turn", "usage": usage }),
        )
    }

    /// Only what ends at a mark is stored, and a mark finds what ends shortly before it.
    fn usage(&self, blocks: &[Block]) -> Value {
        let contents: Vec<_> = blocks.iter().map(|block| block.content.to_string()).collect();
        let tokens = |end: usize| contents[..end].iter().map(|it| it.len() / 4).sum::<usize>();
        let marks: Vec<_> = (1..=blocks.len()).filter(|end| blocks[end - 1].marked).collect();
        let mut cache = self.cache.lock().unwrap();
        let ends = marks.iter().flat_map(|mark| mark.saturating_sub(LOOKBACK)..=*mark);
        let read =
            tokens(ends.filter(|end| cache.contains(&hash(&contents[..*end]))).max().unwrap_or(0));
        cache.extend(marks.iter().map(|mark| hash(&contents[..*mark])));
        let stored = tokens(marks.last().copied().unwrap_or(0));
        json!({
            "input_tokens": tokens(blocks.len()) - stored,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": stored - read,
            "output_tokens": 10,
        })
    }
}

fn blocks(body: &Value) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut add = |path: String, role: &Value, content: &Value| {
        let text = [json!({ "type": "text", "text": content })];
        for (at, block) in content.as_array().map_or(&text[..], Vec::as_slice).iter().enumerate() {
            let mut content = block.clone();
            let marked = content.as_object_mut().unwrap().remove("cache_control").is_some();
            content["role"] = role.clone();
            content.sort_all_objects();
            blocks.push(Block { path: format!("{path}.{at}"), content, marked });
        }
    };
    for part in ["tools", "system"].into_iter().filter(|part| !body[part].is_null()) {
        add(part.to_owned(), &json!(part), &body[part]);
    }
    for (at, message) in items(&body["messages"]).iter().enumerate() {
        add(format!("messages.{at}.content"), &message["role"], &message["content"]);
    }
    blocks
}

fn check(request: &Request, blocks: &[Block]) -> Result<(), String> {
    let body = &request.body;
    let ids = |kind: &str, key: &str| -> Vec<_> {
        blocks.iter().filter(|it| it.content["type"] == kind).map(|it| &it.content[key]).collect()
    };
    let is_blank = |text: &&Value| text.as_str().is_none_or(|text| text.trim().is_empty());
    let marks =
        blocks.iter().filter(|it| it.marked).count() + body.get("cache_control").iter().len();
    let rules = [
        (request.header("anthropic-version").is_some(), "anthropic-version: header is required"),
        (
            body["max_tokens"].as_u64().is_some_and(|it| it <= MAX_TOKENS),
            "max_tokens: out of range",
        ),
        (body.get("temperature").is_none(), "`temperature` is deprecated for this model."),
        (marks <= MAX_MARKS, "A maximum of 4 blocks with cache_control may be provided."),
        (ids("tool_use", "id") == ids("tool_result", "tool_use_id"), "a `tool_use` has no result"),
        (!ids("text", "text").iter().any(is_blank), "text content blocks must be non-empty"),
        (blocks.last().is_some_and(|it| it.content["role"] == "user"), "no assistant prefill"),
    ];
    rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |(_, problem)| Err((*problem).to_owned()))
}

/// Checks every thinking block. A signature covers all else before it, and the thinking block just
/// before it; the first one that is kept may have lost that.
fn next_signature(blocks: &[Block]) -> Result<String, String> {
    let (mut before, mut previous) = (Vec::new(), None);
    for Block { path, content, .. } in blocks {
        if content["type"] != "thinking" {
            before.push(content.to_string());
            continue;
        }
        if content["thinking"] != "Hm." {
            return Err(format!("{path}: `thinking` blocks cannot be modified"));
        }
        let signature = content["signature"].as_str().unwrap();
        let (prefix, link) = signature.split_once('.').unwrap();
        let is_linked = previous.is_none() || link == hash(previous).to_string();
        if prefix != hash(&before).to_string() || !is_linked {
            return Err(format!("{path}: {STALE}"));
        }
        previous = Some(signature);
    }
    Ok(format!("{}.{}", hash(&before), hash(previous)))
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
