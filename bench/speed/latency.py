"""What `paddock serve` adds to a model's first token, and to the reply of `?wait=`.

Exits 1 if either takes 20 ms.

python3 bench/speed/latency.py target/release/paddock
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from statistics import median

import instant

ROUNDS, TARGET_MS = 50, 20


@contextmanager
def served(paddock: Path, root: Path, config: instant.Json) -> Iterator[instant.Json]:
    """A server's greeting. It reads its config as it starts."""
    (root / "paddock.yaml").write_text(json.dumps(config))
    words: list[str | Path] = [paddock, "serve", "--listen", "127.0.0.1:0", "--json"]
    with subprocess.Popen(words, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as it:
        try:
            yield json.loads(next(iter(it.stdout or [])))
        finally:
            it.terminate()


def send(url: str, token: str, path: str, body: instant.Json | None = None) -> HTTPResponse:
    connection = HTTPConnection(url.removeprefix("http://"))
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    method, text = ("POST", json.dumps(body)) if body else ("GET", None)
    connection.request(method, path, text, headers)
    return connection.getresponse()


def wait_ms(url: str, token: str) -> float:
    began = time.perf_counter()
    run = json.load(send(url, token, "/v1/runs?wait=10", {"task": "Go."}))
    if run["status"] != "finished":
        raise RuntimeError(run)
    return (time.perf_counter() - began) * 1000


def first_token_ms(url: str, token: str) -> float:
    """From before the start of the run, so both requests count."""
    began = time.perf_counter()
    run = json.load(send(url, token, "/v1/runs", {"task": "Go."}))
    with send(url, token, f"/v1/runs/{run['run_id']}/stream") as events:
        next(line for line in events if line.startswith(b"event: text"))
        return (time.perf_counter() - began) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    paddock, medians = parser.parse_args().paddock.resolve(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        instant.serve(lambda _: {"content": "Done."}) as model,
        served(paddock, Path(folder), {"model": {"base_url": model.url}}) as greeting,
    ):
        print("| From the start's request to | Median, ms | Slowest, ms |\n|---|---|---|")
        for label, measure in (
            ("The first token", first_token_ms),
            ("The reply of `?wait=`", wait_ms),
        ):
            times = []
            for _ in range(ROUNDS + 1):
                time.sleep(0.037)
                times.append(measure(greeting["url"], greeting["tokens"]["run"]))
            medians.append(median(times[1:]))
            print(f"| {label} | {medians[-1]:.1f} | {max(times[1:]):.1f} |")
    return 0 if max(medians) < TARGET_MS else 1


if __name__ == "__main__":
    sys.exit(main())
