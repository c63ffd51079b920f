"""Times 50-step runs beside three Python harnesses and rig. Exits 1 on a missed target.

    pip install -r bench/speed/requirements.txt
    python3 bench/speed/steps.py target/release/paddock --rig target/release/with-rig

The harnesses take turns, so that a busy machine slows all alike. The first round warms the caches.
"""

import argparse
import json
import os
import random
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import instant
from process import measure

HERE = Path(__file__).resolve().parent
STEPS, FILE_BYTES = 50, 4000
START_TARGET, PAUSE_TARGET_MS = 100, 30
CONFIG = {
    "model": {"context_window": 128_000},
    "loop": {"max_iterations": STEPS + 1, "surge_factor": 0},
    "plugins": {"calc": None, "files": {"read": ["notes/**"]}, "fetch": None, "notes": None},
}
PYTHON_PEERS = {
    "openai-agents": "with_openai_agents.py",
    "LangGraph": "with_langgraph.py",
    "pydantic-ai": "with_pydantic_ai.py",
}

Command = Callable[[str], list[str | Path]]


@dataclass(frozen=True)
class Work:
    """The call of each step, what its result must hold, and how much faster than Python to be."""

    title: str
    tool: str
    arguments: Callable[[int], instant.Json]
    proof: Callable[[int], str]
    target: int

    def reply(self, request: instant.Json) -> instant.Json:
        """Asks for the next call, once the last has come back right."""
        results = [it["content"] for it in request["messages"] if it["role"] == "tool"]
        done = len(results)
        if results and self.proof(done) not in str(results[-1]):
            return {"content": f"Wrong: {results[-1]}"}
        if done == STEPS:
            return {"content": "Done."}
        return instant.tool_call(done, self.tool, self.arguments(done + 1))


WORKS = [
    Work(
        "Tiny results", "calculate", lambda n: {"expression": f"{n} * 7"}, lambda n: str(n * 7), 15
    ),
    Work("4 kB results", "read_file", lambda n: {"path": f"notes/{n}.md"}, "End of {}.".format, 10),
]


@dataclass(frozen=True)
class Timing:
    step_ms: float
    pause_ms: float
    start_ms: float
    peak_mib: float


def write_workspace(root: Path) -> None:
    """No two notes are alike, so no count of tokens serves twice."""
    (root / "paddock.yaml").write_text(json.dumps(CONFIG))
    (root / "notes").mkdir()
    words, draw = (
        re.findall(r"[A-Za-z]+", (HERE.parents[1] / "LICENSE-APACHE").read_text()),
        random.Random(0),
    )
    for number in range(1, STEPS + 1):
        text = "".join(" ".join(draw.choices(words, k=12)) + ".\n" for _ in range(100))
        (root / f"notes/{number}.md").write_text(f"{text[:FILE_BYTES]}\nEnd of {number}.\n")


def run_once(command: Command, work: Work, root: Path) -> Timing:
    with instant.serve(work.reply) as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="none")
        ran = measure(*command(server.url), cwd=root)
    if ran.stdout.strip() != "Done." or len(server.arrived) != STEPS + 1:
        raise RuntimeError(f"{command(server.url)} did not make its {STEPS} calls: {ran.stdout}")
    steps = server.client_ms()
    return Timing(mean(steps), max(steps), (server.arrived[0] - ran.began) * 1000, ran.peak_mib)


def compare(commands: dict[str, Command], work: Work, root: Path, rounds: int) -> bool:
    """Prints the table, and says whether every target is met."""
    _, *timed = [
        {name: run_once(it, work, root) for name, it in commands.items()} for _ in range(1 + rounds)
    ]
    print(f"\n| {work.title} | Host ms a step | The longest | ms to the first request | Peak MiB |")
    print("|---" * 5 + "|")
    typical = {}
    for name in commands:
        columns = zip(*(vars(timings[name]).values() for timings in timed), strict=True)
        typical[name] = it = Timing(*map(median, columns))
        print(
            f"| {name} | {it.step_ms:.2f} | {it.pause_ms:.1f} | {it.start_ms:.0f} | {it.peak_mib:.0f} |"
        )
    ours, python = typical["Paddock"], [typical[name] for name in PYTHON_PEERS]
    steps = min(it.step_ms for it in python) / ours.step_ms
    starts = min(it.start_ms for it in python) / ours.start_ms
    print(f"| Best in Python / Paddock | {steps:.1f}x | | {starts:.0f}x | |")
    keeps_up = ours.step_ms <= typical.get("rig", ours).step_ms
    return (
        steps >= work.target
        and starts >= START_TARGET
        and ours.pause_ms <= PAUSE_TARGET_MS
        and keeps_up
    )


def script(name: str) -> Command:
    return lambda url: [sys.executable, HERE / "peers" / name, url]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=lambda path: Path(path).resolve())
    parser.add_argument("--rig", type=lambda path: Path(path).resolve(), help="peers/rig, built")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    commands: dict[str, Command] = {
        "Paddock": lambda url: [
            args.paddock,
            "run",
            "Calculate.",
            "--base-url",
            url,
            "--model",
            "instant",
        ],
        **({"rig": lambda _: [args.rig]} if args.rig else {}),
        **{name: script(file) for name, file in PYTHON_PEERS.items()},
    }
    with tempfile.TemporaryDirectory() as folder:
        write_workspace(Path(folder))
        met = [compare(commands, work, Path(folder), args.rounds) for work in WORKS]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
