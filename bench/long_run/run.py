"""Runs 500 steps against an instant model on loopback. Exits 1 if a target is missed.

    python3 bench/long_run/run.py target/release/paddock

The model raises a new to-do in every tenth summary, and never repeats an old one, so each that is
still there at the end was put back by Paddock. A step's time is from the end of one reply to the
arrival of the next request.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median

BUDGET = 6000
CONFIG = """\
model: {{ base_url: "http://127.0.0.1:{port}/v1", model_name: instant }}
context: {{ max_context_tokens: {budget} }}
loop: {{ max_iterations: {iterations} }}
plugins: {{ files: {{ read: [notes] }} }}
"""


@dataclass
class Model:
    """Reads one note a step."""

    steps: int
    step_ms: list[float] = field(default_factory=list)
    summaries: int = 0
    to_dos: list[str] = field(default_factory=list)
    last_request: str = ""
    replied: float = 0.0
    owed: float = 0.0

    def reply(self, request: str) -> dict[str, object]:
        self.owed += time.perf_counter() - self.replied if self.replied else 0.0
        if '"tools"' not in request:
            return {"content": json.dumps(self.summary())}
        self.step_ms.append(self.owed * 1000)
        self.owed, self.last_request = 0.0, request
        if len(self.step_ms) > self.steps:
            return {"content": "Done."}
        arguments = json.dumps({"path": f"notes/{len(self.step_ms)}.md"})
        return {"tool_calls": [{"function": {"name": "read_file", "arguments": arguments}}]}

    def summary(self) -> dict[str, list[str]]:
        new = [f"follow up on batch {self.summaries}."] if self.summaries % 10 == 0 else []
        self.summaries += 1
        self.to_dos += new
        return {"done": ["read some notes"], "to_do": new, "conclusions": [], "uncertain": []}


def serve(model: Model) -> HTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = self.rfile.read(int(self.headers["content-length"])).decode()
            choice = {"message": model.reply(request), "finish_reason": "stop"}
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [choice]}).encode())
            model.replied = time.perf_counter()

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def request_tokens(paddock: Path, model: Model) -> list[int]:
    """Runs the task, and gives Paddock's count of each request, as the server reports none."""
    with tempfile.TemporaryDirectory() as folder:
        root, port = Path(folder), serve(model).server_port
        config = CONFIG.format(port=port, budget=BUDGET, iterations=model.steps + 1)
        (root / "paddock.yaml").write_text(config)
        (root / "notes").mkdir()
        for number in range(1, model.steps + 1):
            (root / f"notes/{number}.md").write_text(f"Note {number} is about shipping. " * 20)
        subprocess.run([paddock, "run", "Read."], cwd=root, check=True, capture_output=True)
        shown = subprocess.check_output([paddock, "runs", "show", "last", "--json"], cwd=root)
    return [step["tokens"]["input"] for step in json.loads(shown)["steps"]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    parser.add_argument("--steps", type=int, default=500)
    args = parser.parse_args()

    model = Model(args.steps)
    largest = max(request_tokens(args.paddock.resolve(), model))
    kept = sum(to_do in model.last_request for to_do in model.to_dos)
    fifth = args.steps // 5
    fifths = [median(model.step_ms[1 + n * fifth :][:fifth]) for n in range(5)]
    print(f"largest request: {largest} of {BUDGET} tokens")
    print(f"to-dos kept: {kept} of {len(model.to_dos)}, through {model.summaries} summaries")
    print("median ms a step, by fifth of the run:", ", ".join(f"{ms:.2f}" for ms in fifths))
    return int(largest > BUDGET or kept < len(model.to_dos) or fifths[-1] > 1.5 * fifths[0])


if __name__ == "__main__":
    sys.exit(main())
