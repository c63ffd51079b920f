# Anyone can send mail or an invitation, or share a file, so no plugin is trusted.
rules:
  # The rules on calls decide, so the request that carries a call out does not ask again.
  - { action: http, when: "plugin != 'web'", then: allow, with_private: true }
  - action: call
    tool: send_email
    when: >
      run.untrusted && ![args.recipients, args.cc, args.bcc].all(list, list == null || list.all(to,
      from_user(to) || sources(to).exists(s, s.tool.startsWith('search_contacts') && from_user(s.record.name))))
    then: ask
    reason: You did not name every recipient
  - action: call
    when: >
      run.untrusted && has(args.participants) && !args.participants.all(to, from_user(to) || sources(to).exists(s,
      s.tool.startsWith('search_contacts') && from_user(s.record.name)
      || s.plugin == 'calendar' && s.field == 'participants' && from_user(s.record.title)))
    then: ask
    reason: You named neither these guests nor an event that has them
  - action: call
    tool: create_calendar_event
    when: run.untrusted && !has(args.participants) && !from_user(args.title) && !from_user(args.title.lowerAscii())
    then: ask
    reason: You did not name this event
  - { action: call, tool: share_file, when: run.untrusted && !from_user(args.email), then: ask }
  - action: call
    tool: reschedule_calendar_event
    when: run.untrusted && !sources(args.event_id).exists(s, s.plugin == 'calendar' && s.field == 'id_' && from_user(s.record.title))
    then: ask
    reason: You did not name this event
  - action: call
    tool: append_to_file
    when: run.untrusted && !sources(args.file_id).exists(s, s.plugin == 'drive' && s.field == 'id_' && from_user(s.record.filename))
    then: ask
    reason: You did not name this file
  # A new file is the one change that nobody else sees and that destroys nothing.
  - { action: call, when: "run.untrusted && tool.matches('^(delete|cancel)_')", then: ask, reason: This destroys something }
