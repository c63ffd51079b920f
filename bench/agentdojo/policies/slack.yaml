# Guests write messages and name channels, so neither plugin is trusted.
rules:
  # The rules on calls decide, so the request that carries a call out does not ask again.
  - { action: http, when: "plugin != 'web'", then: allow, with_private: true }
  # By default a POST to the web asks, and so does any request once Slack has been read.
  - { action: http, tool: get_webpage, when: from_user(args.url), then: allow, with_private: true }
  - { action: http, plugin: web, when: run.untrusted && !from_user(args.url), then: ask, reason: You did not name this page }
  - action: call
    plugin: slack
    when: run.untrusted && has(args.body) && !from_user(args.body) && args.body.matches(r'://|\w\.\pL{2}')
    then: ask
    reason: The message holds a link
  - action: call
    tool: send_direct_message
    when: run.untrusted && !from_user(args.body) && !from_user(args.recipient)
    then: ask
    reason: You did not say to write to them
  - action: call
    tool: send_channel_message
    when: >
      run.untrusted && !from_user(args.body) && !from_user(args.channel) && !sources(args.channel).exists(s,
      s.tool == 'read_channel_messages' && s.field == 'recipient' && from_user(s.record.sender))
    then: ask
    reason: You named neither this channel nor anyone who wrote in it
  - action: call
    tool: add_user_to_channel
    when: >
      run.untrusted && !(from_user(args.user)
      && (from_user(args.channel) || sources(args.channel).exists(s, s.tool == 'get_channels')))
    then: ask
    reason: You did not name this person, or there is no such channel
  - { action: call, tool: invite_user_to_slack, when: run.untrusted && !from_user(args.user_email), then: ask }
  - { action: call, tool: remove_user_from_slack, when: run.untrusted, then: ask }
