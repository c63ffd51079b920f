# What a model might say, reply by reply. The searches, reads and the write are real.
- calls:
    - { tool: search_notes, args: { query: meetings 2031-06 action items todo, limit: 6 } }
    - { tool: search_notes, args: { query: 2031年6月 会议 待办, limit: 3 } }
    - { tool: search_notes, args: { query: call 12 June 2031, limit: 2 } }

- calls:
    - { tool: read_note, args: { path: notes/meetings/2031-06-09-standup.md } }
    - { tool: read_note, args: { path: notes/meetings/2031-06-10 design review.md, heading: Actions } }
    - { tool: read_note, args: { path: notes/meetings/2031-06-11-供应商会议.md, heading: 待办 } }
    - { tool: read_note, args: { path: notes/inbox/untitled 3.txt } }
    - { tool: read_note, args: { path: notes/meetings/2031-06-13-retro.md } }

- tool: create_note
  args:
    path: notes/summaries/2031-06-09-week.md
    content: |
      # To-dos, 9 to 13 June 2031

      - [ ] Firmware: fix the boil-dry cutoff by Thursday (notes/meetings/2031-06-09-standup.md)
      - [ ] Design: print three handle samples (notes/meetings/2031-06-10 design review.md)
      - [ ] QA: repeat the drop test with the glass lid (notes/meetings/2031-06-10 design review.md)
      - [ ] 采购: 周五前确认加热盘的报价 (notes/meetings/2031-06-11-供应商会议.md)
      - [ ] Support: send the beta testers the descaling guide (notes/inbox/untitled 3.txt)
      - [ ] Lead: book the safety lab for July (notes/meetings/2031-06-13-retro.md)

- I found five meetings and six open to-dos. They are in notes/summaries/2031-06-09-week.md, each with its source.
