# The workspace of `paddock demo`.
project: demo
model: { provider: script, script: script.yaml }
loop: { surge_factor: 0 }
plugins:
  nosy: { read: ["**"] }   # even this does not show it .env
tools:
  - { name: refund_order, requires_human_approval: true }
