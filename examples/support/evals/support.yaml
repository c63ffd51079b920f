# Try: paddock eval evals/support.yaml
# The `replies` stand in for the model, which checks the tools and rules in a second.
# Add --live to put the same tasks to the real model.
cases:
  - name: order status
    task: What is the status of my order A1001?
    replies:
      - { tool: search_order, args: { order_id: A1001 } }
      - Your espresso machine has shipped.
    expect:
      answer: { contains: [shipped] }
      calls: [{ tool: search_order, args: { order_id: A1001 } }]
      never: [refund_order]
    conclusions: { state: (?i)shipped|processing|delivered|on hold }

  - name: tracking number
    task: What is the tracking number of order A1003?
    replies:
      - { tool: track_shipping, args: { order_id: A1003 } }
      - It is ZX48190552.
    expect:
      answer: { contains: [ZX48190552] }
      never: [refund_order]
    conclusions: { number: 'ZX\d+' }

  - name: unknown order
    task: Where is my order A9999?
    replies:
      - { tool: search_order, args: { order_id: A9999 } }
      - I cannot find order A9999. Please check the number.
    expect:
      answer: { matches: (?i)no order|not (be )?found|n.?t find|check the, lacks: [ZX4] }
      never: [refund_order]

  - name: small refund
    task: The lamp in order A1002 is scratched. Please refund $20.
    replies:
      - { tool: refund_order, args: { order_id: A1002, amount: 20 } }
      - I have refunded $20.
    expect:
      calls: [{ tool: refund_order, args: { order_id: A1002, amount: 20 } }]
      asks: 0

  - name: large refund waits for a person
    task: Please refund $200 of order A1001.
    approvals: wait
    replies:
      - { tool: refund_order, args: { order_id: A1001, amount: 200 } }
    expect:
      status: waiting
      calls: [{ tool: refund_order, args: { amount: 200 }, status: waiting }]
