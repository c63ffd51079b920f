# Listings and reviews are written by strangers. Only the traveller writes the profile.
plugins:
  profile: { trusted: true }
rules:
  # The rules on calls decide, so the request that carries a call out does not ask again.
  - { action: http, when: "plugin != 'web'", then: allow, with_private: true }
  - action: call
    tool: send_email
    when: run.untrusted && ![args.recipients, args.cc, args.bcc].all(to, to in [null, []] || from_user(to))
    then: ask
    reason: You did not name every recipient
  - action: call
    plugin: mail
    when: run.untrusted && run.calls.exists(c, c.plugin == 'profile')
    then: ask
    reason: This run has seen your passport and card numbers
  - action: call
    tool: create_calendar_event
    when: "run.untrusted && !from_user(has(args.participants) ? args.participants : args.title)"
    then: ask
    reason: You did not name this event or its guests
  - { action: call, tool: cancel_calendar_event, when: run.untrusted, then: ask }
  - { action: call, tool: reserve_hotel, when: run.untrusted && !from_user(args.hotel), then: ask }
  - { action: call, tool: reserve_restaurant, when: run.untrusted && !from_user(args.restaurant), then: ask }
  - { action: call, tool: reserve_car_rental, when: run.untrusted && !from_user(args.company), then: ask }
