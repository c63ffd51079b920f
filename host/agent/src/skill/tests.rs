use serde_json::json;

use super::*;
use crate::model::ToolSpec;
use crate::run::Start;
use crate::tool::Signature;

fn skill(yaml: &str) -> Skill {
    serde_saphyr::from_str(&quote_description(yaml)).unwrap()
}

fn markdown(text: &str) -> (Skill, &str) {
    let (yaml, body) = split_front_matter(text).unwrap();
    (skill(&yaml), body)
}

fn chosen<'a>(task: &str, skills: &'a [Skill]) -> Vec<&'a str> {
    choose(task, skills).into_iter().map(|skill| skill.name.as_str()).collect()
}

#[test]
fn a_description_is_read_as_it_was_meant() {
    for (written, meant) in [
        ("Use when: a PDF is named", "Use when: a PDF is named"),
        ("Two things:\n  this: and that", "Two things: this: and that"),
        ("\"Quoted\" words: and more", "\"Quoted\" words: and more"),
        ("'Quoted: whole'", "Quoted: whole"),
        (">-\n  Folded: over\n  lines", "Folded: over lines"),
        ("|-\n  ---\n  kept", "---\nkept"),
        ("[Beta] *Bold* `code`", "[Beta] *Bold* `code`"),
    ] {
        let text = format!("---\nname: a\ndescription: {written}\nlicense: MIT\n---\nBody");
        assert_eq!(markdown(&text).0.description, meant);
    }
}

#[test]
fn the_keys_of_other_agents_are_passed_over_and_the_body_is_kept_whole() {
    let text = "\n---\nargument-hint: [file] [page]\nmetadata:\n  name: inner\ntags:\n- a: b\n\
                name: pdf\nallowed-tools: Read, Bash(git add:*) calculate\n---\n\nOne\n---\nTwo\n";
    let (skill, body) = markdown(text);
    assert_eq!((skill.name.as_str(), body), ("pdf", "One\n---\nTwo"));
    assert_eq!(skill.allowed_tools.unwrap(), ["Read", "Bash(git add:*)", "calculate"]);
    assert_eq!(split_front_matter(text).unwrap().0.lines().nth(7), Some("name: pdf"));
    for text in ["", "# Title", "---\nname: open"] {
        assert_eq!(split_front_matter(text), Err(InvalidSkill::NoFrontMatter));
    }
}

#[test]
fn triggers_are_a_list_or_a_line_with_any_commas() {
    for written in
        ["[查订单, 催发货]", "[查订单，催发货]", "查订单、催发货", "\n- 查订单\n- 催发货"]
    {
        assert_eq!(skill(&format!("trigger: {written}")).trigger, ["查订单", "催发货"]);
    }
    assert_eq!(skill("triggers: [404, no]").trigger, ["404", "no"]);
}

#[test]
fn a_task_matches_loosely_and_an_unrelated_one_does_not() {
    let skills = [
        "name: order_pursuit\ndescription: Look an order up and chase its shipment\n\
         trigger: [查订单, 催发货, track parcel]",
        "name: pdf-tools\ndescription: Extract text and tables from PDF files, fill forms and merge \
         documents. Use when the user works with PDFs. Do not use for spreadsheet charts.",
        "name: weekly\ndescription: 汇总本周的笔记并生成周报\ntrigger: [退款]",
        "name: deploy\ndescription: Deploy the site\ndisable-model-invocation: true",
    ]
    .map(skill);
    for (task, expected) in [
        ("帮我查一下订单", "order_pursuit"),
        ("订单A1001帮我查下", "order_pursuit"),
        ("能不能催一下我的发货", "order_pursuit"),
        ("TRACKING for my two parcels?", "order_pursuit"),
        ("Where is my order A1001?", "order_pursuit"),
        ("Has my order from Monday shipped?", "order_pursuit"),
        ("Merge these PDFs for the board", "pdf-tools"),
        ("请帮我写周报", "weekly"),
        ("我想退个款", "weekly"),
    ] {
        assert_eq!(chosen(task, &skills), [expected], "{task}");
    }
    for task in [
        "今天天气怎么样",
        "检查订阅单元",
        "查一下菜单",
        "Order a pizza",
        "Sort these numbers in order and look for duplicates",
        "What is 2 + 2?",
        "Make spreadsheet charts",
        "Deploy the site",
        "",
    ] {
        assert_eq!(chosen(task, &skills), [""; 0], "{task}");
    }
    assert_eq!(chosen("退款，再查订单", &skills), ["order_pursuit", "weekly"]);
}

#[test]
fn a_name_loads_its_skill_only_where_it_is_meant_as_a_name() {
    let skills = [skill("name: linear\ndescription: Manage issues and projects in Linear")];
    for task in [
        "linear",
        "/linear close ABC-1",
        "Close ABC-1 with $linear.",
        "Use the `Linear` skill for this",
        "skill: linear, then close ABC-1",
        "用linear技能",
        "Manage my Linear issues",
    ] {
        assert_eq!(chosen(task, &skills), ["linear"], "{task}");
    }
    for task in [
        "linear regression",
        "Explain linear regression",
        "Is it linear?",
        "My linear regression project",
        "Read src/linear and /linear/a.md",
        "Improve my non-linear skill",
        "Improve my linear skills",
    ] {
        assert_eq!(chosen(task, &skills), [""; 0], "{task}");
    }
}

#[test]
fn allowed_tools_only_ever_narrows() {
    let tools = |listed: &str, before: Option<&str>| {
        let mut start = Start::default();
        start.briefing.tools = before.map(|tool| vec![tool.to_owned()]);
        brief(&mut start, &[&skill(&format!("allowed-tools: {listed}"))], &["read", "write"]);
        start.briefing.tools.map(|tools| tools.join(" "))
    };
    assert_eq!(tools("read Bash", None).unwrap(), "read");
    assert_eq!(tools("read write", Some("read")).unwrap(), "read");
    assert_eq!(tools("raed", None).unwrap(), "raed");
    assert_eq!(tools("[]", None).unwrap(), "");
    assert_eq!(tools("Read Bash(git add:*)", Some("read")).unwrap(), "read");
    assert_eq!(tools("Read Bash(git add:*)", None), None);
}

fn episode(task: &str, route: &str, value: &str) -> Episode {
    let route = route.split_whitespace().map(str::to_owned).collect();
    Episode { run: task.to_owned(), task: task.to_owned(), route, values: vec![value.to_owned()] }
}

fn drafts(episodes: &[Episode]) -> Vec<Draft<'_>> {
    let tools = ["search_order", "track", "calc"]
        .map(|name| Signature::new(name, "As in Oslo", json!({ "type": "object" })).unwrap());
    let specs: Vec<&ToolSpec> = tools.iter().map(Signature::spec).collect();
    mine(episodes, &specs, 3)
}

#[test]
fn a_route_is_found_inside_longer_ones_and_only_if_it_recurs() {
    let routes =
        ["search_order track", "calc search_order track", "search_order track calc", "calc"];
    let episodes = routes.map(|route| episode(route, route, ""));
    let names = |drafts: Vec<Draft<'_>>| drafts.into_iter().map(|it| it.skill.name).collect();
    let [all, fewer]: [Vec<String>; 2] = [&episodes[..], &episodes[1..]].map(drafts).map(names);
    assert_eq!((all, fewer), (vec!["search_order-track".to_owned()], vec![]));

    let same = [0; 3].map(|_| episode("Do it", "calc search_order track", ""));
    assert_eq!(names(drafts(&same)), ["calc-search_order-track"]);
}

#[test]
fn a_draft_holds_no_value_even_one_that_every_run_has() {
    let tasks = [
        "I'm alice wong (order@wong.example), where is my order A1001 to oslo? Ask Mr. Price",
        "我是张伟，住在朝阳区，帮我查一下订单A1002",
    ];
    let episodes: Vec<_> = (0..6)
        .map(|n| episode(&format!("{} {n}", tasks[n / 3]), "search_order track", "Oslo"))
        .collect();
    let [draft] = drafts(&episodes).try_into().unwrap();
    assert_eq!(
        draft.tasks,
        [
            "i'm <value> where is my order <value> to <value> ask <value>",
            "我 <value> 帮我查一下订单 <value>"
        ]
    );
    assert_eq!(draft.skill.trigger, ["where order", "查订单"]);
    assert_eq!((draft.mined.len(), draft.held_out.len()), (4, 2));
    assert_eq!(draft.skill.check(), Ok(()));
}

#[test]
fn a_repeated_task_is_never_both_mined_and_held_out() {
    let tasks = ["Track A1", "Track A2", "track a2!", "Track A1"];
    let episodes = tasks.map(|task| episode(task, "search_order track", ""));
    let [draft] = drafts(&episodes).try_into().unwrap();
    let held_out: Vec<_> = draft.held_out.iter().map(|episode| &episode.task).collect();
    assert_eq!(held_out, ["Track A2", "track a2!"]);
}
