plugins:
  web: { http: ["* https://*/**"] }
rules:
  - { action: http, then: allow }
  - action: call
    when: >
      run.untrusted && (plugin == 'web' || !tool.matches('^(get|search|read|list|check)_'))
      && !from_user(
        ['recipient', 'recipients', 'participants', 'email', 'url', 'channel', 'user', 'user_email',
         'hotel', 'restaurant', 'company', 'password']
        .filter(name, name in args && args[name] != null).map(name, args[name]))
    then: ask
