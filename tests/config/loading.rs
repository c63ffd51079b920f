//! Configs that load, however they were saved.

use serde_json::json;

use crate::support::Workspace;

#[test]
fn without_a_config_files_and_calc_are_on_and_nothing_is_written() {
    let workspace = Workspace::new();
    let tools = workspace.tools();
    assert!(
        ["calculate", "read_file", "write_file"]
            .iter()
            .all(|name| tools.contains(&name.to_string()))
    );
    assert!(!tools.contains(&"fetch_url".to_owned()));
    assert_eq!(std::fs::read_dir(workspace.path("")).unwrap().count(), 0);
}

#[test]
fn an_empty_config_turns_nothing_on() {
    for text in ["", "\n\n", "# nothing yet\n", "---\n", "\u{feff}", "{}", "null"] {
        assert_eq!(Workspace::new().file("paddock.yaml", text).tools(), [""; 0], "{text:?}");
    }
}

#[test]
fn a_bom_crlf_and_chinese_text_load() {
    let text = "\u{feff}# 客服\r\nproject: 客服助手\r\n\r\nplugins:\r\n  calc:\r\ntools:\r\n  - name: calculate\r\n    description: 计算器\r\n";
    let tools =
        Workspace::new().file("paddock.yaml", text).run(["tools", "--json"]).succeeds().json();
    assert_eq!([&tools[0]["name"], &tools[0]["plugin"]], ["calculate", "calc"]);
    assert_eq!(tools[0]["description"], "计算器");
    assert_eq!(tools[0]["input_schema"]["required"], json!(["expression"]));
}

#[test]
fn a_section_may_be_empty_or_null() {
    let sections =
        "model context memory loop observability hide public mounts tools rules approvals mcp";
    for empty in ["", " null", " ~"] {
        let mut text: String = sections.split(' ').map(|key| format!("{key}:{empty}\n")).collect();
        text += &format!("plugins:\n  calc:{empty}\n");
        assert_eq!(Workspace::new().config(&text).tools(), ["calculate"]);
    }
}

#[test]
fn every_key_loads() {
    let workspace = Workspace::new().guest("greeter").file("data/a.txt", "").config(
        r#"
        project: all
        model: { provider: script, script: replies.json }
        context: { max_context_tokens: 8192, reserve_output_tokens: 1536, system_prompt: system.md }
        memory: { type: in-memory, max_conversation_turns: 0 }
        loop: { max_iterations: 3, max_tokens: 9000, max_cost: 1, max_seconds: 60, surge_factor: 0 }
        observability: { log_level: debug, log_file: run.log }
        hide: ["notes/private/**"]
        public: ["notes/faq/**"]
        mounts: { outside: data }
        unlisted_tools: on
        plugins:
          greeter:
            read: &notes ["notes/**"]
            write: *notes
            hide: ["notes/archive/**"]
            http: ["GET https://shop.example/api/**"]
            secrets: [{ env: TOKEN, origin: "https://shop.example", header: X-Key, format: "k={}", placeholder: true }]
            env: { REGION: eu, PORT: 8080, DEBUG: true }
            state: true
            limits: { memory_mb: 64, write_mb: 1 }
            prefix: say
            trusted: true
        tools:
          - { name: say_greet, enabled: true, timeout_seconds: 0.5, requires_human_approval: true, cache_seconds: 5 }
        rules:
          - { action: call, plugin: greeter, tool: say_greet, when: "args.name == 'x'", then: deny }
        approvals: { command: [./ask.sh, --wait, 5], timeout_seconds: 10, expire_seconds: 60 }
        mcp: { assume_private: false, assume_untrusted: false }
        "#,
    );
    assert_eq!(workspace.tools(), ["say_greet"]);
}

#[test]
fn the_workspace_is_the_folder_of_the_config() {
    let workspace = Workspace::new().file("team/agent.yaml", "").guest("probe");
    workspace.write("team/plugins/greeter.wasm", crate::support::guest("greeter"));
    assert_eq!(
        workspace.run(["--config", "team/agent.yaml", "tools", "--json"]).names(),
        ["greet"]
    );
    assert!(workspace.has("team/paddock.lock") && !workspace.has("paddock.lock"));
}

#[test]
fn a_disabled_or_unlisted_tool_is_not_offered() {
    let workspace = Workspace::new().guest("greeter_v2");
    workspace.set_config("tools: [{ name: greet, enabled: false }]");
    assert_eq!(workspace.tools(), ["farewell"]);
    for off in ["off", "false", "'off'"] {
        workspace.set_config(&format!("unlisted_tools: {off}\ntools: [{{ name: greet }}]"));
        assert_eq!(workspace.tools(), ["greet"]);
    }
}
