# The papers of an invented bakery, kept by the model inside Paddock. It needs no key. Try:
#   paddock run "In shop/hours.md, change 14:00 to 16:00."
project: shop

# The first run downloads 6 GB. For a hosted model, write its `preset` and `model_name` instead.
model: { preset: local }

context:
  system_prompt: prompts/system.md

# A small model that has not finished by then is going round in circles.
loop: { max_iterations: 8 }

hide: ["shop/wages.md"]

# Each write shows its diff and waits for a yes.
plugins:
  files:
    write: ["shop/**"]
