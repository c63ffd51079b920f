//! An example of each list and mapping in the files that people write, for errors to show.

use super::outline::Step;

/// By the keys that lead to it, where `*` is any name. A list's example has one entry.
const EXAMPLES: &[(&str, &str)] = &[
    // The config.
    ("model", "{ preset: ollama, model_name: qwen3 }"),
    ("model.headers", "{ X-Team: support }"),
    ("model.prices", "{ input: 3, output: 15 }"),
    ("model.quirks", "{ stream: false }"),
    ("model.quirks.*", "{ name: value }"),
    ("model.extra_body", "{ top_p: 0.9 }"),
    ("context", "{ system_prompt: prompts/system.md }"),
    ("context.shares", "{ tools: 0.4 }"),
    ("context.rag", "{ sources: [notes] }"),
    ("context.rag.sources", "[notes]"),
    ("context.rag.embeddings", "{ model_name: NAME }"),
    ("context.rag.rerank", "{ model_name: NAME }"),
    ("memory", "{ type: sqlite }"),
    ("loop", "{ max_iterations: 20 }"),
    ("observability", "{ log_level: DEBUG }"),
    ("hide", r#"["**/.env"]"#),
    ("public", r#"["docs/**"]"#),
    ("mounts", "{ data: /srv/data }"),
    ("plugins", r#"{ calc: {}, files: { read: ["notes/**"] } }"#),
    ("plugins.*", r#"{ read: ["notes/**"] }"#),
    ("plugins.*.read", r#"["notes/**"]"#),
    ("plugins.*.write", r#"["notes/**"]"#),
    ("plugins.*.hide", r#"["**/.env"]"#),
    ("plugins.*.http", r#"["GET https://shop.example/api/**"]"#),
    (
        "plugins.*.secrets",
        r#"[{ env: SHOP_TOKEN, origin: "https://shop.example", format: "Bearer {}" }]"#,
    ),
    ("plugins.*.calls", "[calculate]"),
    ("plugins.*.exec", r#"[python3, "cargo test"]"#),
    ("plugins.*.exec_paths", "[/opt/node]"),
    ("plugins.*.mcp", r#"{ url: "https://tracker.example/mcp" }"#),
    ("plugins.*.mcp.command", "[node, /opt/memory/index.js]"),
    ("plugins.*.mcp.tools", "[read_graph]"),
    ("plugins.*.mcp.headers", "{ X-Team: support }"),
    ("plugins.*.mcp.oauth", "{ client_id: paddock }"),
    ("plugins.*.mcp.oauth.scopes", "[read]"),
    ("plugins.*.env", "{ REGION: eu }"),
    ("plugins.*.limits", "{ memory_mb: 256 }"),
    ("tools", "[{ name: write_file, requires_human_approval: true }]"),
    ("rules", "[{ action: call, tool: write_file, then: ask }]"),
    ("rules.examples", "[{ args: { amount: 600 }, expect: ask }]"),
    ("rules.examples.args", "{ amount: 600 }"),
    ("rules.examples.argv", "[cargo, publish]"),
    ("rules.examples.headers", "{ accept: text/html }"),
    ("rules.examples.vars", "{ customer: C17 }"),
    ("rules.examples.calls", "[{ tool: read_file, args: { path: a.md } }]"),
    ("rules.examples.calls.args", "{ path: a.md }"),
    ("validators", "[{ check: answer, with: scan_text }]"),
    ("validators.args", "{ text: $answer }"),
    ("approvals", "{ command: ./ask.sh }"),
    ("mcp", "{ assume_private: true }"),
    ("serve", r#"{ listen: "127.0.0.1:8420" }"#),
    ("serve.hosts", "[agent.example]"),
    ("serve.webhook", r#"{ url: "https://shop.example/hook", secret_env: HOOK_SECRET }"#),
    // A skill.
    ("context_template", "{ tool_order: [read_file] }"),
    ("evaluation", "{ pass_rate_threshold: 0.85 }"),
    // A workflow.
    ("stages", "[{ name: draft, instruction: Write it., tools: [read_file] }]"),
    ("stages.tools", "[read_file]"),
    ("stages.check", "{ called: [read_file] }"),
    ("stages.check.called", "[read_file]"),
    ("stages.check.contains", "[Total]"),
    ("stages.check.tool", r#"{ name: calculate, args: { expression: "{answer}" } }"#),
    ("stages.check.tool.args", r#"{ expression: "{answer}" }"#),
    ("stages.check.tool.contains", "[Total]"),
    // A suite.
    ("cases", "[{ name: sum, task: Add 2 and 2., expect: { calls: [{ tool: calculate }] } }]"),
    ("cases.files", "{ notes/a.md: Some text. }"),
    ("cases.vars", "{ customer: C17 }"),
    ("cases.replies", "[{ tool: read_file, args: { path: a.md } }]"),
    ("cases.replies.calls", "[{ tool: read_file, args: { path: a.md } }]"),
    ("cases.conclusions", "{ total: '[0-9]+' }"),
    ("cases.expect", "{ answer: { contains: [Total] } }"),
    ("cases.expect.answer", "{ contains: [Total] }"),
    ("cases.expect.answer.contains", "[Total]"),
    ("cases.expect.answer.lacks", "[Sorry]"),
    ("cases.expect.calls", "[{ tool: read_file, args: { path: a.md } }]"),
    ("cases.expect.calls.args", "{ path: a.md }"),
    ("cases.expect.never", "[write_file]"),
    ("cases.expect.files", "{ notes/a.md: { contains: [Total] } }"),
    ("cases.expect.files.*", "{ contains: [Total] }"),
    ("cases.expect.files.*.contains", "[Total]"),
    ("cases.expect.files.*.lacks", "[Sorry]"),
];

/// A value that could stand at `path`.
pub(super) fn example(path: &[Step]) -> Option<&'static str> {
    // A fallback has the keys of the model that it stands in for.
    let keys = || path.iter().filter_map(Step::key).filter(|key| *key != "fallback");
    let leads_here = |pattern: &str| {
        pattern.split('.').count() == keys().count()
            && pattern.split('.').zip(keys()).all(|(wanted, key)| wanted == "*" || wanted == key)
    };
    let (_, example) = EXAMPLES.iter().find(|(pattern, _)| leads_here(pattern))?;
    let entry = example.strip_prefix('[').and_then(|list| list.strip_suffix(']'));
    entry.filter(|_| matches!(path.last(), Some(Step::Index(_)))).or(Some(example))
}
