"""Has one `paddock serve` hold 10,000 runs that all wait on the model. Exits 1 if it needs 1 GiB.

python3 bench/speed/held.py target/release/paddock
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path

from instant import encode
from served import allow_many_files, listen, worker

MEMORY_TARGET_MIB, CLIENTS = 1024, 20


async def hold(paddock: Path, root: Path, runs: int) -> float:
    """The peak in MiB, up to the end of the last run."""
    arrived = asyncio.Barrier(runs + 1)

    async def model(body: bytes) -> tuple[str, bytes]:
        if not body:  # Paddock asks a server for its window.
            return "application/json", b"{}"
        await arrived.wait()
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": 2}
        return encode(json.loads(body), {"content": "Done."}, usage)

    async with listen(model) as url:
        config = {
            "model": {"base_url": f"{url}/v1", "model_name": "slow"},
            "plugins": {"calc": None, "files": {"read": ["**"]}},
            "serve": {"max_runs": runs, "max_queued": runs, "requests_per_minute": 1_000_000},
        }
        (root / "paddock.yaml").write_text(json.dumps(config))
        async with worker(paddock, root) as server:

            async def client() -> None:
                for _ in range(runs // CLIENTS):
                    await server.json("run", "/v1/runs", {"task": "Wait."})

            began = time.perf_counter()
            await asyncio.gather(arrived.wait(), *(client() for _ in range(CLIENTS)))
            seconds, held = time.perf_counter() - began, server.mib("VmRSS")
            while (await server.json("approve", "/v1/overview"))["totals"]["runs"][
                "finished"
            ] < runs:
                await asyncio.sleep(0.5)
            peak = server.mib("VmHWM")
    print(f"| {runs:,} | {seconds:.1f} | {held:.0f} | {peak:.0f} |", flush=True)
    return peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    paddock = parser.parse_args().paddock.resolve()
    allow_many_files()
    print("| Runs | Seconds until all wait | MiB then | Peak MiB |\n|---|---|---|---|")
    for runs in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            peak = asyncio.run(asyncio.wait_for(hold(paddock, Path(folder), runs), 300))
    return int(peak > MEMORY_TARGET_MIB)


if __name__ == "__main__":
    sys.exit(main())
