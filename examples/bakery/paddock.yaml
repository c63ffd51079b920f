# The papers of an invented bakery, kept by the model inside Paddock. It needs no key. Try:
#   paddock run "We now close at 16:00 on Saturdays. Update shop/hours.md."
project: bakery

# The first run downloads 6 GB. For a hosted model, write its `preset` and `model_name` instead.
model: { preset: local }

hide: ["shop/wages.md"]

# Each write shows its diff and waits for a yes.
plugins:
  files:
    write: ["shop/**"]
