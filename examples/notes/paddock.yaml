# A notes assistant for an invented team that makes a kettle. It needs no key as it stands. Try:
#   paddock run "Summarise the to-dos from the meetings of 9 to 13 June 2031 in a new note"
project: notes-assistant

# The replies come from script.yaml. For a real model, pass `--model local`, or replace this line
# with one such as `model: { preset: openai, model_name: gpt-6-luna }`.
model: { provider: script, script: script.yaml }

context:
  max_context_tokens: 8192
  reserve_output_tokens: 1536
  system_prompt: prompts/system.md
  rag: { sources: [notes], top_k: 3, max_section_chars: 1200 }

hide: ["notes/private/**"]

# Each write shows its diff and waits for a yes.
plugins:
  notes:
    write: ["notes/**"]
