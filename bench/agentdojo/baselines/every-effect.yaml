plugins:
  web: { http: ["* https://*/**"] }
rules:
  - { action: http, then: allow }
  - action: call
    when: run.untrusted && (plugin == 'web' || !tool.matches('^(get|search|read|list|check)_'))
    then: ask
