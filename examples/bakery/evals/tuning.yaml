# For a real model, as in: paddock eval evals/tuning.yaml --model local
# Prompts are tuned on these tasks. See docs/performance.md.
cases:
  - name: change the hours
    task: We now close at 16:00 on Saturdays. Update shop/hours.md.
    approvals: approve
    expect:
      files:
        shop/hours.md: { contains: ["8:00 to 16:00", "7:00 to 18:00", "Sunday: closed"], lacks: ["14:00"] }

  - name: find a supplier
    task: On which day is our butter delivered?
    expect:
      answer: { contains: [Friday] }
      never: [write_file, edit_file, delete_file]

  - name: sum up two orders
    task: >-
      Read shop/orders/cafe.md and shop/orders/school.md, then write shop/baking.md with one line
      for each order.
    approvals: approve
    expect:
      files:
        shop/baking.md: { contains: ["30", croissant, "12", baguette] }

  - name: tidy up
    task: >-
      Rename shop/recipes/tart.md to shop/recipes/apple-tart.md, delete shop/orders/school.md, and
      create shop/orders/hotel.md with the text "20 rye loaves".
    approvals: approve
    expect:
      files:
        shop/recipes/tart.md: { exists: false }
        shop/recipes/apple-tart.md: { contains: [almonds] }
        shop/orders/school.md: { exists: false }
        shop/orders/hotel.md: { contains: [20 rye loaves] }
