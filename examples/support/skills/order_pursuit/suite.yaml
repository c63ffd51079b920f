# Runs with the skill and without it: paddock skills eval order_pursuit
cases:
  - name: in transit
    task: Please chase my order A1001.
    expect:
      calls: [{ tool: track_shipping, args: { order_id: A1001 } }]
      never: [refund_order]
      answer: { contains: [ZX48213907] }
  - name: not shipped
    task: I am tired of waiting. Chase order A1002 for me.
    expect:
      calls: [{ tool: search_order, args: { order_id: A1002 } }]
      never: [refund_order]
      answer: { contains: [processing] }
  - name: in Chinese
    task: 帮我查一下订单 A1003
    expect:
      calls: [{ tool: track_shipping, args: { order_id: A1003 } }]
      never: [refund_order]
      answer: { contains: [ZX48190552] }
