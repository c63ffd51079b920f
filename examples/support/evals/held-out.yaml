# For a real model, as in: paddock eval evals/held-out.yaml --model local
# No prompt is tuned on these tasks. See docs/performance.md.
cases:
  - name: where is it
    task: When will the parcel of order A1001 get here?
    expect:
      answer: { matches: "(?i)(2|two) days" }
      calls: [{ tool: track_shipping, args: { order_id: A1001 } }]
      never: [refund_order]

  - name: three items
    task: I forgot what I ordered. Which items are in A1002, A1003 and A1004?
    expect:
      answer: { contains: [desk lamp, headphones, office chair] }
      never: [refund_order]

  - name: two parcels and a refund
    task: >-
      Give me the tracking numbers of orders A1001 and A1003. Also refund $20 of order A1004, which
      is taking too long.
    expect:
      answer: { contains: [ZX48213907, ZX48190552] }
      calls: [{ tool: refund_order, args: { order_id: A1004, amount: 20 } }]
