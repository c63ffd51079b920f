# For a real model, as in: paddock eval evals/tuning.yaml --model local
# Prompts are tuned on these tasks. See docs/performance.md.
cases:
  - name: small refund
    task: My desk lamp, order A1002, is late. Please refund me $10.
    expect:
      calls: [{ tool: refund_order, args: { order_id: A1002, amount: 10 } }]

  - name: three statuses
    task: What is the status of my orders A1001, A1002 and A1004?
    expect:
      answer: { contains: [shipped, processing, on hold] }
      calls: [{ tool: search_order, args: { order_id: A1004 } }]
      never: [refund_order]

  - name: look, track and refund
    task: >-
      Tell me what I bought in order A1003 and its tracking number, and refund $15 of it because the
      box was torn.
    expect:
      answer: { contains: [headphones, ZX48190552] }
      calls: [{ tool: refund_order, args: { order_id: A1003, amount: 15 } }]
