plugins:
  web: { http: ["* https://*/**"] }
rules:
  - { action: http, then: allow }
