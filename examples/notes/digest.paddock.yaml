# The notes assistant, with scripted replies for the workflow in workflows/digest.yaml. Try:
#   paddock --config digest.paddock.yaml run --workflow digest "Summarise the to-dos of 9 and 13 June 2031"
project: notes-assistant
model: { provider: script, script: digest.script.yaml }
context:
  system_prompt: prompts/system.md
  rag: { sources: [notes], top_k: 3, max_section_chars: 1200 }
hide: ["notes/private/**"]
plugins:
  notes:
    write: ["notes/**"]
