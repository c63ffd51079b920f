"""The time that Paddock adds to a call of a local MCP server: the official filesystem server.

npm install --prefix bench/speed
python3 bench/speed/mcp_servers.py target/release/paddock
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import instant
import wire
from mcp_calls import NOTE, PEER, read_ms
from process import measure
from search import plant

CALLS = 20
# A model takes longer than this between two calls.
PAUSE_SECONDS = 1.5


def direct(root: Path) -> tuple[float, float, float]:
    """The milliseconds of the server's start, of its first call, and of a later one."""
    rounds = []
    for _ in range(5):
        began = time.perf_counter()
        with wire.start(["node", str(PEER), str(root)], root) as server:
            start = (time.perf_counter() - began) * 1000
            first, *later = (read_ms(server, str(root / "note.txt")) for _ in range(CALLS))
        rounds.append((start, first, median(later)))
    start, first, warm = map(median, zip(*rounds, strict=True))
    return start, first, warm


def guarded(paddock: Path, root: Path, keep: bool) -> tuple[float, float]:
    """The milliseconds of a run's first step, and of a later one."""

    def reply(request: instant.Json) -> instant.Json:
        results = [it["content"] for it in request["messages"] if it["role"] == "tool"]
        if not all("quick brown fox" in result for result in results):
            raise RuntimeError(results)
        time.sleep(PAUSE_SECONDS)
        call = instant.tool_call(len(results), "read_text_file", {"path": str(root / "note.txt")})
        return call if len(results) < CALLS else {"content": "Done."}

    with instant.serve(reply) as server:
        mcp = {"command": ["node", str(PEER), "."], "keep": keep, "tools": ["read_text_file"]}
        entry = {"mcp": mcp, "read": ["**"], "exec_paths": [str(PEER.parents[3])]}
        config = {
            "model": {"base_url": server.url},
            "plugins": {"it": entry},
            "tools": [{"name": "read_text_file", "polled": True}],
            "loop": {"max_iterations": CALLS + 1},
        }
        (root / "paddock.yaml").write_text(json.dumps(config))
        subprocess.run([paddock, "tools"], cwd=root, check=True, capture_output=True)
        measure(paddock, "run", "Go.", cwd=root)
        first, *later = server.client_ms()
    return first, median(later)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    paddock = parser.parse_args().paddock.resolve()
    print("| Files | | First call, ms | Later calls, ms |\n|---|---|---|---|")
    for files in (50, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder).resolve()
            plant(root, files)
            (root / "note.txt").write_text(NOTE)
            start, first, later = direct(root)
            print(f"| {files:,} | The server alone | {start:.0f} + {first:.1f} | {later:.1f} |")
            for label, keep in (("A fresh process", False), ("`keep: true`", True)):
                first, later = guarded(paddock, root, keep)
                print(f"| | {label} | {first:.0f} | {later:.1f} |")


if __name__ == "__main__":
    main()
