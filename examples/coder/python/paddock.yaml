# An agent runs the tests, edits, runs them again and leaves one diff. Try:
#   paddock run "Fix the failing test."
# This model is a script. For a real one, write `model: { preset: local }` or a hosted preset.
model: { provider: script, script: script.yaml }

approvals: { review: end }
hide: [script.yaml]

plugins:
  files:
    write: ["**"]
  shell:
    write: ["**"]
    exec: [python3]
