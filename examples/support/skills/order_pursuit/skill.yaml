name: order_pursuit
description: Look an order up and chase its shipment
trigger: [查订单, 催发货, chase order, where is my parcel]
instructions: |
  Call search_order with the order's id. Then call track_shipping with the same id.
  Answer with the order's status and, if it has one, its tracking number.
allowed-tools: [search_order, track_shipping]
context_template:
  tool_order: [search_order, track_shipping]
  max_history_turns: 8
evaluation: { pass_rate_threshold: 0.85 }
