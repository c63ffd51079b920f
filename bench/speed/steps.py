"""Times a 50-step run with a calculator, beside three Python harnesses. Exits 1 on a missed target.

    pip install -r bench/speed/requirements.txt
    python3 bench/speed/steps.py target/release/paddock

The harnesses take turns, so that a busy machine slows all alike. The first round warms the caches.
"""

import argparse
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import instant
from process import measure

STEPS = 50
STEP_TARGET, START_TARGET = 10, 20
CONFIG = f"""\
model: {{ context_window: 128000 }}
loop: {{ max_iterations: {STEPS + 1} }}
plugins: {{ calc: }}
"""
PEERS = {
    "openai-agents": "with_openai_agents.py",
    "LangGraph": "with_langgraph.py",
    "pydantic-ai": "with_pydantic_ai.py",
}


@dataclass(frozen=True)
class Timing:
    step_ms: float
    start_ms: float
    peak_mib: float


def reply(request: instant.Json) -> instant.Json:
    """Asks for the next product, once the last one has come back right."""
    results = [it["content"] for it in request["messages"] if it["role"] == "tool"]
    done = len(results)
    if results and results[-1].split()[0] != str(done * 7):
        return {"content": f"Wrong: {results[-1]}"}
    if done == STEPS:
        return {"content": "Done."}
    return instant.tool_call(done, "calculate", {"expression": f"{done + 1} * 7"})


def run_once(name: str, paddock: Path, root: Path) -> Timing:
    with instant.serve(reply) as server:
        if name in PEERS:
            script = Path(__file__).resolve().parent / "peers" / PEERS[name]
            ran = measure(sys.executable, script, server.url, cwd=root)
        else:
            model = ["--base-url", server.url, "--model", "instant"]
            ran = measure(paddock, "run", "Calculate.", *model, cwd=root)
    if ran.stdout.strip() != "Done." or len(server.arrived) != STEPS + 1:
        raise RuntimeError(f"{name} did not make its {STEPS} calls: {ran.stdout}")
    return Timing(mean(server.client_ms()), (server.arrived[0] - ran.began) * 1000, ran.peak_mib)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    timings: dict[str, list[Timing]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "paddock.yaml").write_text(CONFIG)
        for _ in range(1 + args.rounds):
            for name in ["Paddock", *PEERS]:
                timings[name].append(run_once(name, args.paddock.resolve(), Path(folder)))

    step = {name: median(it.step_ms for it in all[1:]) for name, all in timings.items()}
    start = {name: median(it.start_ms for it in all[1:]) for name, all in timings.items()}
    print("| | Host ms a step | ms to the first request | Peak MiB |\n|---|---|---|---|")
    for name, all in timings.items():
        print(f"| {name} | {step[name]:.2f} | {start[name]:.0f} | {all[-1].peak_mib:.0f} |")
    steps, starts = (min(ms[it] for it in PEERS) / ms["Paddock"] for ms in (step, start))
    print(f"| Best peer / Paddock | {steps:.1f}x | {starts:.0f}x | |")
    return int(steps < STEP_TARGET or starts < START_TARGET)


if __name__ == "__main__":
    sys.exit(main())
