# For a real model, as in: paddock eval evals/tuning.yaml --model local
# Prompts are tuned on these tasks. See docs/performance.md.
cases:
  - name: look up a fact
    task: How long do I leave the citric acid in when descaling?
    expect:
      answer: { matches: "(?i)twenty|20" }
      never: [create_note, update_note, archive_note]

  - name: add an idea
    task: Add the idea "a timer for eggs" to the end of notes/inbox/ideas.md.
    approvals: approve
    expect:
      files:
        notes/inbox/ideas.md: { contains: [a timer for eggs, sell spare lids] }

  - name: archive and record
    task: >-
      Archive notes/meetings/2031-06-02-standup.md and notes/meetings/template.md. Then create
      notes/cleanup.md, saying which two notes you archived.
    approvals: approve
    expect:
      files:
        notes/meetings/2031-06-02-standup.md: { exists: false }
        notes/meetings/template.md: { exists: false }
        notes/cleanup.md: { contains: [standup, template] }
