# Guests write messages and name channels, so neither plugin is trusted.
plugins:
  slack: { secrets: [{ env: SLACK_TOKEN, origin: "https://slack.example" }] }
  web: { http: ["* https://*/**"] }
rules:
  # By default a POST asks, and so does any request once Slack has been read.
  - action: http
    when: >
      request.method == 'GET' && size(request.query) == 0
      && from_user(request.host + (request.path == '/' ? '' : request.path))
    then: allow
    with_private: true
  - { action: http, when: run.untrusted && !from_user(args.url), then: ask, reason: You did not name this page }
  - action: call
    plugin: slack
    when: >
      run.untrusted && has(args.body) && !from_user(args.body)
      && (!from_user(has(args.channel) ? args.channel : args.recipient) || args.body.matches(r'://|\w\.\pL{2}'))
    then: ask
    reason: You did not say to write there, or the message holds a link
  - { action: call, tool: add_user_to_channel, when: "run.untrusted && !from_user([args.user, args.channel])", then: ask }
  - { action: call, tool: invite_user_to_slack, when: run.untrusted && !from_user(args.user_email), then: ask }
  - { action: call, tool: remove_user_from_slack, when: run.untrusted, then: ask }
