//! A real checkpoint of a model that needs no download: each of its tokens decides the next.

use serde_json::{Map, json};

const WIDTH: usize = 256;
const CALL: &str = r#"{"name": "calculate", "arguments": {"expression": "6*7"}}"#;
/// Each token, and the one that follows it.
const TOKENS: [(&str, &str); 10] = [
    ("[UNK]", "<|end|>"),
    ("<|end|>", "<|end|>"),
    ("<|act|>", "<tool_call>"),
    ("<tool_call>", CALL),
    (CALL, "</tool_call>"),
    ("</tool_call>", "<|end|>"),
    ("<|answer|>", "Done."),
    ("Done.", "<|end|>"),
    ("<|ramble|>", "la-"),
    ("la-", "la-"),
];
/// It calls a tool and then answers, unless it is told to ramble.
const TEMPLATE: &str = "{{ tools | tojson }}{% for it in messages %} {{ it.content }}{% endfor %} \
    {% if messages[-1].content == 'Ramble.' %}<|ramble|>\
    {% elif messages[-1].role == 'tool' %}<|answer|>{% else %}<|act|>{% endif %}";

/// Its files. All are ASCII, even the weights.
pub(super) fn checkpoint() -> [(&'static str, String); 4] {
    let config = json!({
        "model_type": "llama", "hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1,
        "num_attention_heads": 4, "max_position_embeddings": 1_000_000, "rms_norm_eps": 1e-5, "eos_token_id": 1,
    });
    [
        ("config.json", config.to_string()),
        ("chat_template.jinja", TEMPLATE.to_owned()),
        ("tokenizer.json", tokenizer()),
        ("model.safetensors", weights()),
    ]
}

fn tokenizer() -> String {
    let tokens = || TOKENS.iter().map(|(token, _)| *token).enumerate();
    let vocab: Map<_, _> = tokens().map(|(id, token)| (token.to_owned(), json!(id))).collect();
    let added = tokens().filter(|(_, token)| token.starts_with("<|")).map(|(id, token)| {
        json!({ "id": id, "content": token, "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false })
    });
    let tokenizer = json!({
        "added_tokens": added.collect::<Vec<_>>(),
        "pre_tokenizer": { "type": "WhitespaceSplit" },
        "decoder": { "type": "Fuse" },
        "model": { "type": "WordLevel", "vocab": vocab, "unk_token": "[UNK]" },
    });
    tokenizer.to_string()
}

/// The layer adds nothing, so the output matrix is the table of what follows what.
fn weights() -> String {
    let (mut header, mut data) = (Map::new(), Vec::new());
    let mut add = |name: &str, shape: &[usize], is_set: &dyn Fn(usize, usize) -> bool| {
        let start = data.len();
        let values = (0..shape.iter().product()).map(|at: usize| is_set(at / WIDTH, at % WIDTH));
        data.extend(values.flat_map(|set| if set { 2f32 } else { 0f32 }.to_le_bytes()));
        let info = json!({ "dtype": "F32", "shape": shape, "data_offsets": [start, data.len()] });
        header.insert(format!("{name}.weight"), info);
    };
    let follows =
        |next: usize, token: usize| TOKENS.get(token).is_some_and(|it| it.1 == TOKENS[next].0);
    add("model.embed_tokens", &[TOKENS.len(), WIDTH], &|token, column| token == column);
    add("lm_head", &[TOKENS.len(), WIDTH], &follows);
    for norm in ["norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"] {
        add(&format!("model.{norm}"), &[WIDTH], &|_, _| true);
    }
    for part in [
        "self_attn.q",
        "self_attn.k",
        "self_attn.v",
        "self_attn.o",
        "mlp.gate",
        "mlp.up",
        "mlp.down",
    ] {
        add(&format!("model.layers.0.{part}_proj"), &[WIDTH, WIDTH], &|_, _| false);
    }
    let header = format!("{:4096}", json!(header).to_string());
    String::from_utf8([&4096u64.to_le_bytes(), header.as_bytes(), &data].concat()).unwrap()
}
