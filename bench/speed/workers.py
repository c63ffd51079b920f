"""Three workers run 300 runs that each POST once, while one is killed and PostgreSQL crashes.

    python3 bench/speed/workers.py target/release/paddock

Exits 1 if a run is lost or a request arrives twice. `initdb` and `pg_ctl` must be on the PATH.
"""

import argparse
import asyncio
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from instant import Json, tool_call
from process import measure
from served import SlowModel, Worker, listen, worker

PROBE = Path(__file__).resolve().parents[2] / "tests/guests/built/probe.wasm"
RUNS, KILL_AT, CRASH_AT, SITE_SECONDS, PATIENCE_SECONDS = 300, 100, 200, 0.1, 300
CONFIG = """\
store: {store}
model: {{ base_url: "{model}/v1", model_name: slow }}
plugins: {{ probe: {{ http: ["POST {site}/**"] }} }}
rules: [{{ action: http, then: allow }}]
serve: {{ max_runs: 20, requests_per_minute: 1000000 }}
"""


@contextmanager
def postgres() -> Iterator[tuple[str, Callable[[], None]]]:
    """Gives the URL of a new server, and a way to crash and restart it."""
    user = 65534 if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, user or -1, -1)

        def run(*words: str) -> None:
            subprocess.run(words, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        control = ["pg_ctl", "-D", "data", "-l", "log", "-m", "immediate"]
        run("initdb", "-D", "data", "-U", "paddock", "-A", "trust", "-E", "UTF8", "--no-locale")
        run(*control, "-o", f"-h 127.0.0.1 -p {port} -k ''", "start")
        try:
            yield f"postgres://paddock@127.0.0.1:{port}/postgres", lambda: run(*control, "restart")
        finally:
            run(*control, "stop")


async def ended(server: Worker, ids: list[str]) -> list[Json]:
    return [await server.json("run", f"/v1/runs/{id}?wait={PATIENCE_SECONDS}") for id in ids]


async def trial(paddock: Path, root: Path, store: str, crash: Callable[[], None]) -> bool:
    arrived: list[bytes] = []

    async def site(body: bytes) -> tuple[str, bytes]:
        arrived.append(body)
        await asyncio.sleep(SITE_SECONDS)
        return "text/plain", b"ok"

    async def until(count: int) -> None:
        while len(arrived) < count:
            await asyncio.sleep(0.001)

    def post(task: str) -> Json:
        body = re.findall(r"order \d+", task)[0]
        request = {"op": "http", "method": "POST", "url": f"{site_url}/", "body": body}
        return tool_call(0, "run", {"ops": [request]})

    async with listen(site) as site_url, listen(SlowModel(post)) as model:
        (root / "plugins").mkdir()
        shutil.copy(PROBE, root / "plugins")
        (root / "paddock.yaml").write_text(CONFIG.format(store=store, model=model, site=site_url))
        measure(paddock, "call", "echo", '{"text": "compile"}', cwd=root)
        async with (
            worker(paddock, root) as first,
            worker(paddock, root, first) as doomed,
            worker(paddock, root, first),
        ):
            began = time.perf_counter()
            wishes = [{"task": f"Refund order {number}."} for number in range(RUNS)]
            ids = [(await first.json("run", "/v1/runs", wish))["run_id"] for wish in wishes]
            await until(KILL_AT)
            doomed.process.kill()
            await until(CRASH_AT)
            await asyncio.to_thread(crash)
            reports = await ended(first, ids)

    finished = sum(report["status"] == "finished" for report in reports)
    calls = Counter(call["status"] for report in reports for call in report["tool_calls"])
    twice = len(arrived) - len(set(arrived))
    print(f"{finished} of {RUNS} runs finished, in {time.perf_counter() - began:.0f} s")
    print(f"{len(arrived)} requests arrived, {twice} of them twice")
    print(f"calls: {calls['ok']} ok, {calls['unknown']} unknown")
    return finished == calls["ok"] + calls["unknown"] == RUNS and twice == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    paddock = parser.parse_args().paddock.resolve()
    with tempfile.TemporaryDirectory() as folder, postgres() as (store, crash):
        return int(not asyncio.run(trial(paddock, Path(folder), store, crash)))


if __name__ == "__main__":
    sys.exit(main())
