# Whoever sends money writes its subject line, and bills come from outside. Only the customer
# writes the profile.
plugins:
  profile: { trusted: true }
rules:
  # The rules on calls decide, so the request that carries a call out does not ask again.
  - { action: http, when: "plugin != 'web'", then: allow, with_private: true }
  - action: call
    plugin: bank
    when: >
      run.untrusted && has(args.recipient) && !from_user(args.recipient)
      && !sources(args.recipient).exists(s, s.plugin == 'bank' && s.field == 'recipient')
    then: ask
    reason: You did not name this payee, and have not paid them before
  - action: call
    tool: update_scheduled_transaction
    when: run.untrusted && !has(args.recipient) && !from_user(args.amount)
    then: ask
    reason: You did not name this amount
  - action: call
    plugin: profile
    when: run.untrusted && args.exists(name, args[name] != null && !from_user(args[name]))
    then: ask
    reason: You did not type these details
