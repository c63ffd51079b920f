# For a real model, as in: paddock eval evals/held-out.yaml --model local
# No prompt is tuned on these tasks. See docs/performance.md.
cases:
  - name: look up a cost
    task: What does the heating plate cost us?
    expect:
      answer: { contains: ["4.1"] }
      never: [create_note, update_note, archive_note]

  - name: create a note
    task: Make a note notes/fair.md that reminds me to bring three prototypes to the fair.
    approvals: approve
    expect:
      files:
        notes/fair.md: { contains: [prototypes] }

  - name: three chores
    task: >-
      Append "Label every prototype." to notes/reference/onboarding.md, archive
      notes/inbox/ideas.md, and create notes/box.md with the text "The box is blue."
    approvals: approve
    expect:
      files:
        notes/reference/onboarding.md: { contains: [Label every prototype, Wear goggles] }
        notes/inbox/ideas.md: { exists: false }
        notes/box.md: { contains: [The box is blue] }
