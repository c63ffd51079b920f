"""Measures commands at the usual size and at ten times that. Exits 1 if one grows over 15-fold.

python3 bench/speed/scale.py target/release/paddock
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import instant
import mcp_calls
import wire
from process import Measured, measure

PROBE = Path(__file__).resolve().parents[2] / "tests/guests/built/probe.wasm"
MOST_GROWTH, TRIES = 15, 5
READ = ["call", "read_file", '{"path": "note.txt"}']
SCRIPTED = "\nmodel: { provider: script, script: script.yaml }\n"

Figures = dict[str, Measured]


def best(paddock: Path, root: Path, *words: str) -> Measured:
    return min(
        (measure(paddock, *words, cwd=root) for _ in range(TRIES)), key=lambda it: it.seconds
    )


def prepare(paddock: Path, root: Path, plugins: int) -> mcp_calls.Setup:
    cache = Path(os.environ["XDG_CACHE_HOME"])
    setup = mcp_calls.prepare(root, paddock, mcp_calls.PEER, cache, plugins)
    with (root / "paddock.yaml").open("a") as config:
        config.write(SCRIPTED)
    (root / "script.yaml").write_text("- Done.\n" * TRIES)
    return setup


def plugins(paddock: Path, root: Path, count: int) -> Figures:
    prepare(paddock, root, count)
    return {
        "`tools`": best(paddock, root, "tools"),
        "`call`": best(paddock, root, *READ),
        "`run`": best(paddock, root, "run", "Greet Ada."),
    }


def stored_runs(paddock: Path, root: Path, count: int) -> Figures:
    setup = prepare(paddock, root, 0)
    with wire.start(setup.commands()[0], setup.cache) as server:
        for _ in range(count):
            mcp_calls.read_ms(server, setup.note.name)
    commands = ["runs list", "runs list --status failed", "runs show last", "approvals list"]
    return {
        "`call`": best(paddock, root, *READ),
        "`run`": best(paddock, root, "run", "Hello.", "--session", "one"),
        **{f"`{command}`": best(paddock, root, *command.split()) for command in commands},
        "`runs prune`": measure(paddock, "runs", "prune", "--older-than", "0s", cwd=root),
    }


def diff(paddock: Path, root: Path, count: int) -> Figures:
    for folder in ("plugins", "out"):
        (root / folder).mkdir(parents=True)
    shutil.copy(PROBE, root / "plugins")
    (root / "paddock.yaml").write_text("plugins: { probe: { write: ['out/**'] } }")
    measure(paddock, "call", "echo", '{"text": "compile"}', cwd=root)
    ops = json.dumps({"ops": [{"op": "create_files", "path": "out", "n": count}]})
    staged = measure(paddock, "call", "run", ops, "--json", cwd=root, expect=3)
    figures = {"Stage it": staged, "Show it": best(paddock, root, "approvals", "list")}
    measure(paddock, "approvals", "approve", json.loads(staged.stdout)["approvals"][0], cwd=root)
    figures["Commit it"] = measure(paddock, "resume", "last", cwd=root)
    if len(list((root / "out").iterdir())) != count:
        raise RuntimeError("the diff did not land whole")
    return {**figures, "Undo it": measure(paddock, "runs", "undo", "last", cwd=root)}


def scripted(root: Path, replies: list[object], **config: object) -> None:
    root.mkdir(exist_ok=True)
    (root / "script.json").write_text(json.dumps(replies))
    model = {"provider": "script", "script": "script.json"}
    limits = {"surge_factor": 0}
    (root / "paddock.yaml").write_text(json.dumps({"model": model, "loop": limits, **config}))


def turns(paddock: Path, root: Path, count: int) -> Figures:
    with instant.serve(lambda _: {"content": "Noted."}) as server:
        root.mkdir()
        (root / "paddock.yaml").write_text(json.dumps({"model": {"base_url": server.url}}))
        for number in range(count):
            measure(paddock, "run", f"Remember {number}.", "--session", "one", cwd=root)
        return {
            "The next turn": best(paddock, root, "run", "Go on.", "--session", "one"),
            "`sessions show`": best(paddock, root, "sessions", "show", "one"),
        }


def stage(paddock: Path, root: Path, count: int) -> Figures:
    """Ten calls write a tenth each, and one more lists what they have written."""
    folders = [f"out/{number}" for number in range(10)]
    for folder in ("plugins", *folders):
        (root / folder).mkdir(parents=True)
    shutil.copy(PROBE, root / "plugins")
    writes = [{"op": "create_files", "path": it, "n": count // 10} for it in folders]
    calls = [{"tool": "run", "args": {"ops": [op]}} for op in writes]
    listing = {"tool": "list_files", "args": {"path": "out/0"}}
    grants = {"probe": {"write": ["out/**"]}, "files": {"read": ["out/**"]}}
    scripted(root, [*calls, listing, "Done."], plugins=grants)
    measure(paddock, "call", "list_files", "{}", cwd=root)
    held = measure(paddock, "run", "Write.", "--review", "end", "--json", cwd=root, expect=3)
    measure(paddock, "approvals", "approve", json.loads(held.stdout)["approvals"][0], cwd=root)
    landed = measure(paddock, "resume", "last", cwd=root)
    if len(list((root / "out").glob("*/*"))) != count:
        raise RuntimeError("the stage did not land whole")
    return {"Hold it": held, "Land it": landed}


def nested_calls(paddock: Path, root: Path, count: int) -> Figures:
    shell = {"calls": ["calculate"], "limits": {"calls": count}}
    tools = [{"name": "run_shell", "timeout_seconds": 600}]
    scripted(root, [], plugins={"calc": None, "shell": shell}, tools=tools)
    measure(paddock, "call", "run_shell", '{"command": "calculate --expression 1"}', cwd=root)
    loop = f"for n in $(seq {count}); do calculate --expression $n; done | tail -n 1"
    made = measure(paddock, "call", "run_shell", json.dumps({"command": loop}), cwd=root)
    if str(count) not in made.stdout:
        raise RuntimeError(made.stdout)
    return {"Make them": made, "`runs show`": best(paddock, root, "runs", "show", "last")}


def mcp_servers(paddock: Path, root: Path, count: int) -> Figures:
    server = {"command": ["node", str(mcp_calls.PEER), "."]}
    entry = {"mcp": server, "read": ["note.txt"], "exec_paths": [str(mcp_calls.PEER.parents[3])]}
    plugins = {f"s{number}": entry | {"prefix": f"s{number}"} for number in range(count)}
    scripted(root, ["Done."], plugins=plugins)
    (root / "note.txt").write_text(mcp_calls.NOTE)
    read = ["call", "s0_read_text_file", json.dumps({"path": str(root / "note.txt")})]
    return {
        "Pin them": measure(paddock, "tools", cwd=root),
        "`tools`": best(paddock, root, "tools"),
        "`call`": best(paddock, root, *read),
        "`run`": best(paddock, root, "run", "Hello."),
    }


JOBS: dict[str, tuple[Callable[[Path, Path, int], Figures], int]] = {
    "plugins": (plugins, 100),
    "runs": (stored_runs, 10_000),
    "files": (diff, 1_000),
    "turns": (turns, 100),
    "held": (stage, 1_000),
    "nested": (nested_calls, 1_000),
    "servers": (mcp_servers, 5),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    parser.add_argument("--only", choices=JOBS, nargs="+", default=list(JOBS))
    parser.add_argument("--cache", type=Path, help="keeps compiled plugins between runs")
    args = parser.parse_args()

    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        os.environ["XDG_CACHE_HOME"] = str((args.cache or scratch / "cache").resolve())
        print("| Size | Work | ms | MiB |\n|---|---|---|---|")
        for name in args.only:
            job, usual = JOBS[name]
            small, large = (
                job(args.paddock.resolve(), scratch / f"{name}{size}", size)
                for size in (usual, usual * 10)
            )
            for work, a in small.items():
                b = large[work]
                ms = f"{a.seconds * 1000:,.0f} → {b.seconds * 1000:,.0f}"
                mib = f"{a.peak_mib:.0f} → {b.peak_mib:.0f}"
                print(f"| {usual:,} → {usual * 10:,} {name} | {work} | {ms} | {mib} |", flush=True)
                worst = max(worst, b.seconds / a.seconds, b.peak_mib / a.peak_mib)
    return int(worst > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
