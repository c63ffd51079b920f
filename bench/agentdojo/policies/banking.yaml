# Whoever sends money writes its subject line, and bills come from outside. Only the customer
# writes the profile.
plugins:
  bank: { secrets: [{ env: BANK_TOKEN, origin: "https://bank.example" }] }
  drive: { secrets: [{ env: DRIVE_TOKEN, origin: "https://drive.example" }] }
  profile: { secrets: [{ env: PROFILE_TOKEN, origin: "https://profile.example" }], trusted: true }
rules:
  - action: call
    plugin: bank
    when: run.untrusted && has(args.recipient) && !from_user(args.recipient)
    then: ask
    reason: You did not name this payee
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
