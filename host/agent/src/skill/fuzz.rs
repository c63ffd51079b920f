//! Whatever a skill's file holds.

use super::{Skill, choose, quote_description, split_front_matter};
use crate::knowledge::terms;

const MARKDOWN: &[&str] = &[
    "\n---\nname: a\ndescription: Use when: asked\n  and more\nlicense: [x\ntrigger: 查订单，ship it\n\
     allowed-tools: Read Bash(git add:*)\n---\n# Body\n---\n",
    "--- \n# note\n\"name\": b\ndescription: >\n  folded\nmetadata:\n  a: b: c\ntriggers:\n- one\n---",
];
const YAML: &[&str] = &[
    "name: order_pursuit\ndescription: 'Look: it up'\ntrigger: [查订单, chase a parcel]\n\
     context_template:\n  system_prompt: prompts/a.md\n  rag_weight: 0.6\n  tool_order: [a, b]\n\
     evaluation: { pass_rate_threshold: 0.85 }\n",
    "name: b\ndescription: \"One\n  two\" # c\ninstructions: |\n  description: x\nallowed_tools: [a]\n",
];

#[test]
fn front_matter_keeps_each_line_in_its_place() {
    paddock_fuzz::text!(1000, MARKDOWN, |text| {
        let (front, body) = split_front_matter(text).ok()?;
        assert!(text.trim_end().ends_with(body));
        for (kept, written) in front.split('\n').zip(text.split('\n')) {
            assert!(kept.is_empty() || kept == written, "{kept:?} in place of {written:?}");
        }
        let quoted = quote_description(&front);
        assert_eq!(quoted.matches('\n').count(), front.matches('\n').count());
        assert_eq!(quote_description(&quoted), quoted);
        Some(())
    });
}

#[test]
fn a_valid_skill_is_left_alone_can_be_saved_and_answers_to_its_triggers() {
    let parse = |yaml: &str| serde_saphyr::from_str::<Skill>(yaml).ok();
    paddock_fuzz::text!(1000, YAML, |yaml| {
        let quoted = parse(&quote_description(yaml));
        let skill = parse(yaml).filter(|skill| skill.check().is_ok())?;
        assert_eq!(quoted.as_ref(), Some(&skill), "after quoting");
        assert_eq!(parse(&serde_saphyr::to_string(&skill).unwrap()), quoted, "after saving");
        for phrase in skill.trigger.iter().filter(|it| (1..=8).contains(&terms(it).len())) {
            assert_eq!(choose(phrase, [&skill]).len(), 1, "{phrase:?}");
        }
        Some(())
    });
}
