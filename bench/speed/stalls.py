"""Times `/healthz` while `paddock serve` waits or works hard. Exits 1 if it ever takes 100 ms.

python3 bench/speed/stalls.py target/release/paddock
"""

import argparse
import asyncio
import json
import random
import sqlite3
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from pathlib import Path

from health import TARGET_MS, watch_health
from instant import Json, encode, tool_call
from process import measure
from served import Worker, listen, worker

LOCK_SECONDS, STARTS = 5, 8
NOTES, RUNS = 20_000, 64
DIFFS, LINES, LISTERS, LISTS = 20, 5000, 4, 5
# Files younger than this are read again at each refresh of the index.
SETTLING_SECONDS = 3
WORDS = [f"word{number}" for number in range(5000)]
CONFIG = """\
model: {{ base_url: "{url}/v1", model_name: instant }}
serve: {{ requests_per_minute: 1000000 }}
"""

# Gives the worst time of `/healthz`, and what else there is to say.
Case = Callable[[Path, Path], Awaitable[tuple[float, str]]]


@asynccontextmanager
async def model(root: Path, config: str, reply: Json | None = None) -> AsyncIterator[None]:
    """Configures the workspace with a model that always gives `reply`, at once."""

    async def answer(body: bytes) -> tuple[str, bytes]:
        if not body:  # It is asked for the size of its context.
            return "application/json", b"{}"
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 9}
        return encode(json.loads(body), reply or {"content": "Done."}, usage)

    async with listen(answer) as url:
        (root / "paddock.yaml").write_text(CONFIG.format(url=url) + config)
        yield


async def run(server: Worker, task: str, status: str = "finished") -> None:
    report = await server.json("run", "/v1/runs?wait=600", {"task": task})
    if report["status"] != status:
        raise RuntimeError(f"not {status}: {report}")


async def seconds(work: Awaitable[object]) -> float:
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def locked(paddock: Path, root: Path) -> tuple[float, str]:
    async with model(root, "plugins: { calc: }"), worker(paddock, root) as server:
        await run(server, "Warm up.")
        with closing(sqlite3.connect(root / ".paddock/store.db")) as other:
            async with watch_health(server.port) as health:
                other.execute("BEGIN IMMEDIATE")
                runs = asyncio.gather(*(run(server, "Go.") for _ in range(STARTS)))
                await asyncio.sleep(LOCK_SECONDS)
                other.rollback()
                rest = await seconds(runs)
    return health.worst_ms, f"{STARTS} runs sent meanwhile ended {rest:.2f} s after its release"


async def many_notes(paddock: Path, root: Path) -> tuple[float, str]:
    draw = random.Random(0)
    for number in range(NOTES):
        note = root / f"notes/{number % 100}/{number}.md"
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(f"# Note {number}\n\n{' '.join(draw.choices(WORDS, k=100))}\n")
    await asyncio.sleep(SETTLING_SECONDS)
    async with model(root, "plugins: { calc: }\ncontext: { rag: { sources: [notes] } }"):
        measure(paddock, "index", cwd=root)
        async with worker(paddock, root) as server:
            await run(server, "Warm up.")
            tasks = [" ".join(draw.choices(WORDS, k=10)) for _ in range(RUNS)]
            async with watch_health(server.port) as health:
                took = await seconds(asyncio.gather(*(run(server, task) for task in tasks)))
    return health.worst_ms, f"the runs took {took:.1f} s"


async def large_diffs(paddock: Path, root: Path) -> tuple[float, str]:
    draw = random.Random(0)
    lines = [" ".join(draw.choices(WORDS, k=2)) + "\n" for _ in range(LINES)]
    write = tool_call(0, "write_file", {"path": "notes/a.md", "content": "".join(lines)})
    (root / "notes").mkdir()
    config = "plugins: { files: { write: [notes] } }"
    async with model(root, config, write), worker(paddock, root) as server:
        for _ in range(DIFFS):
            (root / "notes/a.md").write_text("".join(draw.sample(lines, LINES)))
            await run(server, "Put the lines in order.", "waiting")

        def listing() -> Awaitable[str]:
            return server.text("approve", "/v1/approvals")

        async with watch_health(server.port) as health:
            first, *later = [await seconds(listing()) for _ in range(1 + LISTS)]
            await asyncio.gather(*(listing() for _ in range(LISTERS)))
        megabytes = len(await listing()) / 1e6
    again = sorted(later)[LISTS // 2]
    times = f"{first * 1000:,.0f} ms at first and {again * 1000:,.0f} ms again"
    return health.worst_ms, f"a list of {megabytes:.1f} MB took {times}"


CASES: dict[str, Case] = {
    f"Another process holds the write lock for {LOCK_SECONDS} s": locked,
    f"{RUNS} runs at once search {NOTES:,} notes": many_notes,
    f"{DIFFS} diffs of {LINES:,} lines are listed": large_diffs,
}


async def run_cases(paddock: Path) -> bool:
    print("| While | Worst `/healthz`, ms | And |\n|---|---|---|")
    met = True
    for name, case in CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            worst, more = await case(paddock, Path(folder))
        print(f"| {name} | {worst:,.0f} | {more} |", flush=True)
        met &= worst < TARGET_MS
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    return int(not asyncio.run(run_cases(parser.parse_args().paddock.resolve())))


if __name__ == "__main__":
    sys.exit(main())
