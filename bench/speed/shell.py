"""What running code costs: a call of the shell, the start of a program, and a loop over orders.

Exits 1 if a call takes 3 ms, or a start 150 ms.

python3 bench/speed/shell.py target/release/paddock
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median

import instant
from process import measure
from search import plant

CALL_TARGET_MS, START_TARGET_MS = 3, 150
STARTS, ORDERS, ROUNDS = 10, 200, 5
ORDERS_PLUGIN = Path(__file__).parents[2] / "examples/support/plugins/orders.wasm"


def shell(paddock: Path, root: Path, command: str) -> float:
    """The milliseconds of a whole process that runs `command`. The first round is not counted."""
    words: list[str | Path] = [paddock, "call", "run_shell", json.dumps({"command": command})]
    _, *rounds = [measure(*words, cwd=root) for _ in range(ROUNDS + 1)]
    if any(not it.stdout.rstrip().endswith("exit status 0") for it in rounds):
        raise RuntimeError(rounds[0].stdout)
    return median(it.seconds for it in rounds) * 1000


def step_ms(paddock: Path, root: Path) -> float:
    """The host's time for a whole step with one call, the store and the policy included."""

    def reply(request: instant.Json) -> instant.Json:
        done = sum(message["role"] == "tool" for message in request["messages"])
        call = instant.tool_call(done, "run_shell", {"command": f"echo {done} | tr 0-9 a-j"})
        return call if done < 50 else {"content": "Done."}

    with instant.serve(reply) as server:
        config = {"model": {"base_url": server.url}, "plugins": {"shell": None}}
        (root / "paddock.yaml").write_text(json.dumps(config | {"loop": {"max_iterations": 60}}))
        measure(paddock, "run", "Go.", cwd=root)
        return median(server.client_ms())


def start_ms(paddock: Path, root: Path, files: int) -> float:
    """What each further start adds to a call."""
    plant(root, files)
    (root / "paddock.yaml").write_text('plugins: { shell: { write: ["**"], exec: [sleep] } }')
    once, more = (shell(paddock, root, "sleep 0;" * count) for count in (1, STARTS + 1))
    return (more - once) / STARTS


def totals(paddock: Path, root: Path, replies: list[object]) -> str:
    """The steps and tokens of a scripted run."""
    (root / "script.json").write_text(json.dumps([*replies, "Done."]))
    report = json.loads(measure(paddock, "run", "Add up the orders.", "--json", cwd=root).stdout)
    if any(call["status"] != "ok" for call in report["tool_calls"]):
        raise RuntimeError(report)
    return f"{len(replies) + 1} | {report['estimated_tokens']:,}"


def compare(paddock: Path, root: Path) -> None:
    (root / "plugins").mkdir()
    shutil.copy(ORDERS_PLUGIN, root / "plugins")
    ids = [f"A100{n % 4 + 1}" for n in range(ORDERS)]
    (root / "ids").write_text("\n".join(ids) + "\n")
    config = {
        "model": {"provider": "script", "script": "script.json", "context_window": 200_000},
        "context": {"max_context_tokens": 200_000},
        "loop": {"max_iterations": 300, "surge_factor": 0},
        "plugins": {"files": {"read": ["ids"]}},
        "tools": [{"name": "search_order", "polled": True}],
    }
    read = {"tool": "read_file", "args": {"path": "ids"}}
    calls = [{"tool": "search_order", "args": {"order_id": it}} for it in ids]
    batches = [{"calls": calls[n : n + 20]} for n in range(0, ORDERS, 20)]
    (root / "paddock.yaml").write_text(json.dumps(config))
    print("| Calls | Steps | Tokens |\n|---|---|---|")
    print(f"| One a step | {totals(paddock, root, [read, *calls])} |")
    print(f"| Twenty a step | {totals(paddock, root, [read, *batches])} |")

    config["plugins"] = {
        "files": {"read": ["ids"]},
        "shell": {"read": ["ids"], "calls": ["search_order"]},
    }
    (root / "paddock.yaml").write_text(json.dumps(config))
    loop = "for id in $(cat ids); do search_order $id; done | grep -o '[0-9]*\\.[0-9][0-9]'"
    script = {"tool": "run_shell", "args": {"command": loop + " | jq -s add"}}
    print(f"| One sample, then a script | {totals(paddock, root, [calls[0], script])} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    parser.add_argument("--files", type=int, default=50_000)
    args = parser.parse_args()
    paddock = args.paddock.resolve()
    with tempfile.TemporaryDirectory() as folder:
        roots = [Path(folder, name) for name in ("steps", "small", "large", "orders")]
        for root in roots:
            root.mkdir()
        call = step_ms(paddock, roots[0])
        print(f"A step with one call of the shell: {call:.2f} ms")
        print(f"A start among 50 files: {start_ms(paddock, roots[1], 50):.0f} ms")
        start = start_ms(paddock, roots[2], args.files)
        print(f"A start among {args.files:,} files: {start:.0f} ms\n")
        compare(paddock, roots[3])
    return 0 if call < CALL_TARGET_MS and start < START_TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
