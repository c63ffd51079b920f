"""Times the embedded model beside llama.cpp, on one GGUF file.

llama-server must be serving that file at --peer, and be idle.
"""

import argparse
import json
import statistics
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import NamedTuple

from process import measure

LEAST_RATIO = 0.8
MOST_MIB = 3072
WRITTEN = 64
ASK = "Tell a long story about this place."


class Speed(NamedTuple):
    """Tokens a second."""

    read: float
    write: float


class Step(NamedTuple):
    prompt: int
    reply: int
    seconds: float
    peak_mib: float


def long_task(sentences: int) -> str:
    rooms = (f"Room {n} of the old mill has {n % 7 + 2} windows." for n in range(sentences))
    return f"{' '.join(rooms)} {ASK}"


def step(paddock: Path, gguf: Path, task: str, cap: int) -> Step:
    """One request in a new process, so that nothing is cached."""
    model = {"preset": "local", "model_name": str(gguf), "temperature": 0, "max_tokens": cap}
    config = {"model": model, "context": {"max_context_tokens": 8192}}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "paddock.yaml").write_text(json.dumps(config))
        run = measure(paddock, "run", task, cwd=folder, expect=4)
        shown = measure(paddock, "runs", "show", "last", "--json", cwd=folder)
    first = json.loads(shown.stdout)["steps"][0]
    tokens = first["tokens"]
    return Step(tokens["input"], tokens["output"], first["duration_ms"] / 1000, run.peak_mib)


def ours(paddock: Path, gguf: Path, task: str) -> tuple[Speed, float]:
    """Differences between runs leave out the time that the model takes to load."""
    short, long = step(paddock, gguf, ASK, 1), step(paddock, gguf, task, 1)
    whole = step(paddock, gguf, task, 1 + WRITTEN)
    read = (long.prompt - short.prompt) / (long.seconds - short.seconds)
    write = (whole.reply - long.reply) / (whole.seconds - long.seconds)
    return Speed(read, write), whole.peak_mib


def theirs(url: str, task: str) -> Speed:
    messages = [{"role": "user", "content": task}]
    body = {"messages": messages, "temperature": 0, "max_tokens": WRITTEN, "cache_prompt": False}
    headers = {"content-type": "application/json"}
    request = urllib.request.Request(f"{url}/chat/completions", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        timings = json.load(response)["timings"]
    return Speed(timings["prompt_per_second"], timings["predicted_per_second"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    parser.add_argument("gguf", type=Path)
    parser.add_argument("--peer", default="http://127.0.0.1:8080/v1")
    parser.add_argument("--sentences", type=int, default=40, help="of 13 tokens each")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    task = long_task(args.sentences)
    own: list[Speed] = []
    peer: list[Speed] = []
    peak = 0.0
    for _ in range(args.rounds):
        speed, mib = ours(args.paddock.resolve(), args.gguf.resolve(), task)
        own.append(speed)
        peer.append(theirs(args.peer, task))
        peak = max(peak, mib)

    met = peak <= MOST_MIB
    print("| Tokens a second | Paddock | llama.cpp | Ratio |\n|---|---|---|---|")
    for place, work in enumerate(Speed._fields):
        a, b = (statistics.median(speed[place] for speed in speeds) for speeds in (own, peer))
        print(f"| {work} | {a:.1f} | {b:.1f} | {a / b:.2f} |")
        met = met and a / b >= LEAST_RATIO
    print(f"\nPeak memory: {peak:.0f} MiB")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
