//! The vendors' real APIs, for whoever has a key: `cargo test --workspace vendors::live -- --ignored`.

use std::env;

use crate::support::Workspace;

/// Each preset, with its key's variable and a small model. `PADDOCK_TEST_<PRESET>` names another.
const VENDORS: [(&str, &str, &str); 6] = [
    ("anthropic", "ANTHROPIC_API_KEY", "claude-sonnet-5-6"),
    ("openai", "OPENAI_API_KEY", "gpt-6-luna"),
    ("gemini", "GEMINI_API_KEY", "gemini-3.8-flash"),
    ("deepseek", "DEEPSEEK_API_KEY", "deepseek-flash"),
    ("qwen", "DASHSCOPE_API_KEY", "qwen3.8-flash"),
    ("openrouter", "OPENROUTER_API_KEY", "anthropic/claude-haiku-5.5"),
];

#[test]
#[ignore = "spends a little money with each vendor whose key is set"]
fn each_vendor_whose_key_is_set_makes_a_real_call() {
    for (preset, variable, model) in VENDORS {
        let Some(key) = env::var(variable).ok().filter(|key| !key.is_empty()) else {
            eprintln!("{preset}: not tried, since {variable} is not set");
            continue;
        };
        let model =
            env::var(format!("PADDOCK_TEST_{}", preset.to_uppercase())).unwrap_or(model.into());
        let workspace = Workspace::new().online().env(variable, key).config(&format!(
            "model: {{ preset: {preset}, model_name: '{model}' }}\n\
             loop: {{ max_iterations: 4 }}\nplugins: {{ calc: }}"
        ));
        let outcome = workspace.task("Use the calculator for 4871 * 9173.").succeeds();
        assert_eq!(outcome.statuses()[0], "ok", "{preset}");
        let answer = outcome.json()["final_answer"].to_string().replace([',', ' '], "");
        assert!(answer.contains("44681683"), "{preset}: {answer}");
    }
}
