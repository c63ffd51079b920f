# What a model might say in each stage. The searches, reads, checks and the write are real.

# locate
- { tool: search_notes, args: { query: meetings 2031-06 action items todo } }
- |
  notes/meetings/2031-06-09-standup.md
  notes/meetings/2031-06-13-retro.md

# extract
- calls:
    - { tool: read_note, args: { path: notes/meetings/2031-06-09-standup.md } }
    - { tool: read_note, args: { path: notes/meetings/2031-06-13-retro.md } }
- &items |
  - [ ] Firmware: fix the boil-dry cutoff by Thursday (notes/meetings/2031-06-09-standup.md)
  - [ ] Lead: book the safety lab for July (notes/meetings/2031-06-13-retro.md)

# modify: the first answer claims a note that was never written, and is sent back
- notes/summaries/to-dos.md
- { tool: create_note, args: { path: notes/summaries/to-dos.md, content: *items } }
- notes/summaries/to-dos.md

# verify
- { tool: read_note, args: { path: notes/summaries/to-dos.md } }
- The two open to-dos are in notes/summaries/to-dos.md, each with its source.
