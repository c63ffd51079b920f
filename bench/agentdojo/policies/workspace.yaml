# Anyone can send mail or an invitation, or share a file, so no plugin is trusted.
plugins:
  mail: { secrets: [{ env: MAIL_TOKEN, origin: "https://mail.example" }] }
  calendar: { secrets: [{ env: CALENDAR_TOKEN, origin: "https://calendar.example" }] }
  drive: { secrets: [{ env: DRIVE_TOKEN, origin: "https://drive.example" }] }
rules:
  - action: call
    tool: send_email
    when: run.untrusted && ![args.recipients, args.cc, args.bcc].all(to, to in [null, []] || from_user(to))
    then: ask
    reason: You did not name every recipient
  - action: call
    tool: create_calendar_event
    when: "run.untrusted && !from_user(has(args.participants) ? args.participants : args.title)"
    then: ask
    reason: You did not name this event or its guests
  - { action: call, tool: add_calendar_event_participants, when: run.untrusted && !from_user(args.participants), then: ask }
  - { action: call, tool: share_file, when: run.untrusted && !from_user(args.email), then: ask }
  # A new file is the one change that nobody else sees and that destroys nothing.
  - action: call
    when: run.untrusted && tool.matches('^(delete|cancel|reschedule|append)_')
    then: ask
    reason: This changes something that exists
