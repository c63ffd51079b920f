# What the model says in `paddock demo`, reply by reply.
- { tool: search_order, args: { order_id: A1001 } }
- Order A1001, your espresso machine, has shipped. Its tracking number is ZX48213907.

- { tool: refund_order, args: { order_id: A1001, amount: 200, reason: It arrived dented } }
- A refund is for a person to decide, and you can see their decision above.

- { tool: loyalty_points, args: { order_id: A1001 } }
- Your points are shown above.
