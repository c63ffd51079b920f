"""Loads one `paddock serve` with 100 and 1,000 runs at once. Exits 1 if it needs 500 MiB.

python3 bench/speed/service.py target/release/paddock
"""

import argparse
import asyncio
import sys
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from instant import tool_call
from process import measure
from served import SlowModel, Worker, allow_many_files, listen, worker

RUNS_A_CLIENT, MEMORY_TARGET_MIB = 10, 500
CONFIG = """\
model: {{ base_url: "{url}/v1", model_name: slow }}
plugins: {{ calc: }}
rules: [{{ action: call, when: args.expression == '0', then: ask }}]
serve: {{ requests_per_minute: 1000000 }}
"""


async def run(server: Worker, task: str, status: str) -> float:
    began = time.perf_counter()
    report = await server.json("run", "/v1/runs?wait=600", {"task": task})
    call = "ok" if status == "finished" else status
    if (report["status"], [it["status"] for it in report["tool_calls"]]) != (status, [call]):
        raise RuntimeError(f"not {status}: {report}")
    return time.perf_counter() - began


async def client(server: Worker) -> list[float]:
    return [await run(server, "Calculate.", "finished") for _ in range(RUNS_A_CLIENT)]


async def load(paddock: Path, root: Path, clients: int) -> bool:
    model = SlowModel(
        lambda task: tool_call(0, "calculate", {"expression": "0" if "Wait" in task else "6 * 7"})
    )
    async with listen(model) as url:
        (root / "paddock.yaml").write_text(CONFIG.format(url=url))
        measure(paddock, "call", "calculate", '{"expression": "1"}', cwd=root)
        async with worker(paddock, root) as server:
            began = time.perf_counter()
            each = await asyncio.gather(*(client(server) for _ in range(clients)))
            took, seconds = time.perf_counter() - began, [it for times in each for it in times]
            await asyncio.gather(*(run(server, "Wait.", "waiting") for _ in range(clients)))
            await asyncio.sleep(0.5)
            metrics = await server.text("approve", "/metrics")
            driven, peak = (
                metrics.split("\npaddock_runs_running ")[1].split()[0],
                server.mib("VmHWM"),
            )
    print(
        f"| {clients:,} | {model.most_at_once:,} | {len(seconds) / took:.0f} | {median(seconds):.2f} "
        f"| {quantiles(seconds, n=100)[-1]:.2f} | {peak:.0f} | {driven} |"
    )
    return peak < MEMORY_TARGET_MIB and driven == "0"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    paddock = parser.parse_args().paddock.resolve()
    allow_many_files()
    print(
        "| Clients | Most at the model | Runs/s | p50 s | p99 s | Peak MiB | Held while waiting |"
    )
    print("|---|---|---|---|---|---|---|")
    met = True
    for clients in (100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            met &= asyncio.run(load(paddock, Path(folder), clients))
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
