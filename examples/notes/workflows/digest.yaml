# With a real model: paddock run --workflow digest "Summarise the to-dos of 9 to 13 June 2031"
# With no key, add `--config digest.paddock.yaml`.
description: The aim is one note that gathers facts from other notes, each with its source.

stages:
  - name: locate
    instruction: Find the notes that the task is about. Answer with their paths, one to a line.
    tools: [search_notes]
    max_steps: 4
    check:
      called: [search_notes]
      matches: 'notes/.+\.(md|markdown|txt)'

  - name: extract
    instruction: >
      Read those notes and list what the task asks for, one item to a line, each followed by the
      path of the note that it came from. Add nothing that the notes do not say.
    tools: [read_note]
    max_steps: 5
    check:
      called: [read_note]
      contains: ["notes/"]

  - name: modify
    instruction: >
      Write the items, with their sources, to a new note under notes/. Answer with the path of that
      note and nothing else.
    tools: [create_note]
    max_steps: 4
    check:
      called: [create_note]
      # The host reads the note itself, so the model's word is not taken for it.
      tool: { name: read_note, args: { path: "{answer}" }, contains: ["notes/"] }

  - name: verify
    instruction: >
      Read the new note and compare it with the extracted items. If one is missing or wrong, update
      the note. Then tell the user the note's path and what it holds.
    tools: [read_note, update_note]
    max_steps: 4
    check:
      called: [read_note]
      contains: ["notes/"]
