"""Runs 500 steps against an instant model on loopback. Exits 1 if a target is missed.

    python3 bench/speed/long_run.py target/release/paddock [--steps 5000]

The model raises up to ten to-dos, one in every tenth summary, and never repeats an old one, so each
that is still there at the end was put back by Paddock. The time of a summary counts in its step.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean

import instant
from process import measure

BUDGET, TO_DOS = 6000, 10
CONFIG = """\
model: {{ base_url: "{url}", model_name: instant }}
context: {{ max_context_tokens: {budget} }}
loop: {{ max_iterations: {iterations} }}
plugins: {{ files: {{ read: [notes] }} }}
rules: [{{ action: read, when: "path.endsWith('.key')", then: deny }}]
"""


@dataclass
class Model:
    """Reads one note a step."""

    steps: int
    taken: int = 0
    summaries: int = 0
    to_dos: list[str] = field(default_factory=list)
    step_of_request: list[int] = field(default_factory=list)
    last_request: instant.Json = field(default_factory=dict)

    def reply(self, request: instant.Json) -> instant.Json:
        self.step_of_request.append(self.taken)
        if "tools" not in request or "Pause the task" in json.dumps(request["messages"][-1]):
            return {"content": json.dumps(self.summary())}
        self.taken, self.last_request = self.taken + 1, request
        if self.taken > self.steps:
            return {"content": "Done."}
        return instant.tool_call(self.taken, "read_file", {"path": f"notes/{self.taken}.md"})

    def summary(self) -> dict[str, list[str]]:
        is_due = self.summaries % 10 == 0 and len(self.to_dos) < TO_DOS
        new = [f"follow up on batch {self.summaries}."] if is_due else []
        self.summaries += 1
        self.to_dos += new
        return {"done": ["read some notes"], "to_do": new, "conclusions": [], "uncertain": []}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    parser.add_argument("--steps", type=int, default=500)
    args = parser.parse_args()

    paddock, model = args.paddock.resolve(), Model(args.steps)
    # With no usage from the server, the record holds Paddock's own count of each request.
    with (
        tempfile.TemporaryDirectory() as folder,
        instant.serve(model.reply, report_usage=False) as server,
    ):
        root = Path(folder)
        config = CONFIG.format(url=server.url, budget=BUDGET, iterations=args.steps + 1)
        (root / "paddock.yaml").write_text(config)
        (root / "notes").mkdir()
        for number in range(1, args.steps + 1):
            (root / f"notes/{number}.md").write_text(f"Note {number} is about shipping. " * 20)
        measure(paddock, "call", "read_file", '{"path": "notes/1.md"}', cwd=root)
        ran = measure(paddock, "run", "Read.", cwd=root)
        shown = measure(paddock, "runs", "show", "last", "--json", cwd=root)
        store_mib = sum(it.stat().st_size for it in root.glob(".paddock/store.db*")) / 2**20

    step_ms = [0.0] * args.steps
    for step, ms in zip(model.step_of_request[1:], server.client_ms(), strict=True):
        step_ms[step - 1] += ms
    fifth = args.steps // 5
    fifths = [mean(step_ms[n * fifth :][:fifth]) for n in range(5)]
    largest = max(step["tokens"]["input"] for step in json.loads(shown.stdout)["steps"])
    kept = sum(to_do in json.dumps(model.last_request) for to_do in model.to_dos)
    print(f"largest request: {largest} of {BUDGET} tokens")
    print(f"to-dos kept: {kept} of {len(model.to_dos)}, through {model.summaries} summaries")
    print("mean ms a step, by fifth of the run:", ", ".join(f"{ms:.2f}" for ms in fifths))
    print(f"run: {ran.seconds:.1f} s, {ran.peak_mib:.0f} MiB; store: {store_mib:.1f} MiB")
    print(f"`runs show`: {shown.seconds:.2f} s, {shown.peak_mib:.0f} MiB")
    # The first fifth also loads the tokenizer.
    return int(largest > BUDGET or kept < len(model.to_dos) or fifths[-1] > 1.5 * fifths[1])


if __name__ == "__main__":
    sys.exit(main())
