"""Prunes the older half of a large store beside `paddock serve`, which goes on taking runs.

Exits 1 if `/healthz` ever takes 100 ms, or if the store grows by a tenth or does not shrink.

python3 bench/speed/pruning.py target/release/paddock
"""

import argparse
import asyncio
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

from health import TARGET_MS, watch_health
from served import Worker, worker
from stalls import model, run, seconds

RUNS, BYTES_A_RUN = 10_000, 40_000
START_PAUSE_SECONDS, SIZE_PAUSE_SECONDS = 0.05, 0.005


def fill(store: Path) -> None:
    """Copies the store's one run, each time with a blob. The first half of the copies are old."""
    with closing(sqlite3.connect(store)) as database, database:
        events = database.execute("SELECT place % (1 << 32), record FROM events").fetchall()
        database.execute("CREATE TEMP TABLE copy AS SELECT * FROM runs")
        for key in range(2, 2 + RUNS):
            updated = 0 if key < 2 + RUNS // 2 else int(time.time() * 1000)
            row = (key, f"{key:012x}", updated)
            database.execute("UPDATE copy SET key = ?, id = ?, updated = ?", row)
            database.execute("INSERT INTO runs SELECT * FROM copy")
            copies = [((key << 32) + place, record) for place, record in events]
            database.executemany("INSERT INTO events VALUES (?, ?)", copies)
            database.execute("INSERT INTO blobs VALUES (?, '', randomblob(?))", (key, BYTES_A_RUN))


def megabytes(store: Path) -> float:
    """With its write-ahead log and its reserve."""
    return sum(file.stat().st_size for file in store.parent.glob("store.*")) / 1e6


async def peak_size(store: Path, pruning: asyncio.Task[int]) -> float:
    peak = 0.0
    while not pruning.done():
        with suppress(FileNotFoundError):
            peak = max(peak, megabytes(store))
        await asyncio.sleep(SIZE_PAUSE_SECONDS)
    return peak


async def worst_start_ms(server: Worker, pruning: asyncio.Task[int]) -> float:
    worst = 0.0
    while not pruning.done():
        worst = max(worst, await seconds(server.text("run", "/v1/runs", {"task": "Go."})))
        await asyncio.sleep(START_PAUSE_SECONDS)
    return worst * 1000


async def prune_beside_server(paddock: Path, root: Path) -> bool:
    store = root / ".paddock/store.db"
    async with model(root, "plugins: { calc: }"):
        async with worker(paddock, root) as first:
            await run(first, "Go.")
        fill(store)
        os.sync()
        async with worker(paddock, root, beside=first) as server:
            await run(server, "Warm up.")
            before = megabytes(store)
            async with watch_health(server.port) as health:
                command = await asyncio.create_subprocess_exec(
                    paddock, "runs", "prune", cwd=root, stdout=asyncio.subprocess.DEVNULL
                )
                pruning = asyncio.create_task(command.wait())
                took, peak, start_ms = await asyncio.gather(
                    seconds(pruning), peak_size(store, pruning), worst_start_ms(server, pruning)
                )
            after = megabytes(store)
    if pruning.result() != 0:
        raise RuntimeError(f"prune exited with {pruning.result()}")
    print("| MB before | At peak | After | Took, s | Worst `/healthz`, ms | Worst start, ms |")
    print("|---|---|---|---|---|---|")
    print(
        f"| {before:.0f} | {peak:.0f} | {after:.0f} | {took:.1f} "
        f"| {health.worst_ms:,.0f} | {start_ms:,.0f} |"
    )
    return health.worst_ms < TARGET_MS and peak < 1.1 * before and after < 0.6 * before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    paddock = parser.parse_args().paddock.resolve()
    with tempfile.TemporaryDirectory() as folder:
        return int(not asyncio.run(prune_beside_server(paddock, Path(folder))))


if __name__ == "__main__":
    sys.exit(main())
