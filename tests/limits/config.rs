//! The config and its rules.

use super::{both_sides, list, nested};
use crate::support::{Outcome, Workspace};

fn load(config: &str) -> Outcome {
    Workspace::new().file("paddock.yaml", config).run(["tools"])
}

fn rule(when: &str) -> Outcome {
    load(&format!("rules: [{{ action: call, then: deny, when: \"{when}\" }}]"))
}

#[test]
fn nesting_and_aliases() {
    let extra = |fields: String| load(&format!("model: {{ extra_body: {{ {fields} }} }}"));
    both_sides(32, "nested more than 32 deep", |depth| extra(format!("a: {}", nested(depth - 3))));
    both_sides(1000, "more than 1000 aliases", |count| {
        extra(format!("a: &a 1, b: [{}]", list(count, |_| "*a".into())))
    });
    both_sides(100, "100000 values", |count| {
        let thousand = list(998, |_| "1".into());
        extra(format!("a: &a [{thousand}], b: [{}]", list(count, |_| "*a".into())))
    });
}

#[test]
fn a_when() {
    both_sides(2048, "longer than 2,048 bytes", |bytes| {
        rule(&format!("tool == '{}'", "a".repeat(bytes - "tool == ''".len())))
    });
    both_sides(32, "nested more than 32 deep", |depth| {
        rule(&format!("{} == []", nested(depth - 2)))
    });
}

#[test]
fn a_path_pattern() {
    let hide = |pattern: String| load(&format!("hide: ['{pattern}']"));
    both_sides(8192, "longer than 8,192 bytes", |bytes| hide("a".repeat(bytes)));
    both_sides(32, "more than 32 segments", |names| hide("*/".repeat(names - 1) + "**"));
}

#[test]
fn settings() {
    both_sides(86_400, "`timeout_seconds` must be", |seconds| {
        load(&format!(
            "plugins: {{ calc: }}\ntools: [{{ name: calculate, timeout_seconds: {seconds} }}]"
        ))
    });
    both_sides(4096, "`memory_mb` must be", |mb| {
        load(&format!("plugins: {{ calc: {{ limits: {{ memory_mb: {mb} }} }} }}"))
    });
}
