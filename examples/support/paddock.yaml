# A customer-service agent. Its tools come from plugins/orders.wasm, which is dropped in and is
# granted nothing. Try: paddock run "Where is my order A1001?"
project: customer-service-agent

# A small model on this machine, such as SmolLM2 under llama.cpp.
# For a hosted one, replace these lines with `preset: openai` and a `model_name`.
model:
  base_url: http://127.0.0.1:8080/v1
  model_name: SmolLM2-1.7B-Instruct
  tool_protocol: text
  max_tokens: 512

context:
  max_context_tokens: 8192
  reserve_output_tokens: 1536
  system_prompt: prompts/system.md

tools:
  - { name: search_order, timeout_seconds: 10 }

# The strictest rule that matches wins. `paddock policy check` runs the examples.
rules:
  - action: call
    tool: refund_order
    when: args.amount > 50
    then: ask
    reason: A refund over $50 needs a person
    examples:
      - { args: { order_id: A1001, amount: 20 }, expect: allow }
      - { args: { order_id: A1001, amount: 200 }, expect: ask }
  - action: call
    tool: refund_order
    when: args.amount > 500
    then: deny
    reason: Over the refund limit of $500
    examples:
      - { args: { order_id: A1001, amount: 600 }, expect: deny }
  - action: call
    tool: refund_order
    when: run.calls.exists(c, c.tool == 'refund_order')
    then: ask
    reason: A second refund in one run needs a person
    examples:
      - { args: { order_id: A1001, amount: 20 }, calls: [{ tool: refund_order }], expect: ask }
