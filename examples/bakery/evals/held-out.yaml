# For a real model, as in: paddock eval evals/held-out.yaml --model local
# No prompt is tuned on these tasks. See docs/performance.md.
cases:
  - name: change a price
    task: A baguette costs 2.30 from today. Put that in shop/prices.md.
    approvals: approve
    expect:
      files:
        shop/prices.md: { contains: ["Baguette: 2.30", "Rye loaf: 4.20", "Apple tart: 3.40"], lacks: ["2.10"] }

  - name: find an ingredient
    task: Which of our recipes has almonds in it?
    expect:
      answer: { contains: [tart] }
      never: [write_file, edit_file, delete_file]

  - name: list the baking times
    task: >-
      Look at shop/recipes/rye.md and shop/recipes/tart.md, and save the baking time of each in a
      new file, shop/oven.md.
    approvals: approve
    expect:
      files:
        shop/oven.md: { contains: ["50", "35"] }

  - name: archive the orders
    task: >-
      Move shop/orders/cafe.md and shop/orders/school.md into the folder shop/archive, keeping their
      names. Then delete shop/suppliers.md.
    approvals: approve
    expect:
      files:
        shop/archive/cafe.md: { contains: [croissants] }
        shop/archive/school.md: { contains: [baguettes] }
        shop/orders/cafe.md: { exists: false }
        shop/orders/school.md: { exists: false }
        shop/suppliers.md: { exists: false }
