# yaml-language-server: $schema=paddock.schema.json
# Every key is optional, and a misspelt one is an error. `paddock doctor` checks this set-up.

# What is left out comes from --model, --base-url and the OPENAI_* or ANTHROPIC_* variables.
model:
  # preset: local                        # a small model inside paddock: no server, no key
  # base_url: http://127.0.0.1:8080/v1   # a local server needs no key
  # model_name: gpt-6-luna
  # api_key_env: OPENAI_API_KEY
  # tool_protocol: text                  # for models without tool calling

context:
  system_prompt: prompts/system.md

loop:
  max_iterations: 100

# A run's changes are held until the model has answered, and you review them once.
# With `each`, you are asked about every call that writes.
approvals:
  review: end

# No plugin sees these. Nor does any see .env files, .git, .ssh or keys.
hide: ["notes/private/**"]

# A plugin can reach only what it is granted here. Each plugins/NAME.wasm is loaded;
# the standard plugins (files, notes, fetch, calc, shell) are on when they are listed.
plugins:
  calc:
  files:
    write: ["notes/**"] # implies read; nothing changes until you have seen the diff
  # fetch:
  #   http: ["GET https://en.wikipedia.org/**"]

tools:
  # - { name: delete_file, enabled: false }
  # - { name: move_file, requires_human_approval: true }

# Within the grants, the strictest matching rule wins: deny, then ask, then allow.
rules:
  # - { action: write, plugin: files, when: "path.startsWith('notes/drafts/')", then: allow }
