"""Time and memory of the lexical index, on notes that are drawn from XQuAD's sentences."""

import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import Search, Xquad, paddock, parser, peer, write_workspace

# A child's peak memory starts at its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
# Files younger than this are read again at each refresh.
SETTLING_SECONDS = 3


def notes(data: Xquad, count: int) -> list[str]:
    """Two sections of three sentences each: about 1 KB."""
    sentences = [it for text in data.paragraphs for it in re.split(r"(?<=\. )|(?<=。)", text) if it]
    draw = random.Random(0)

    def section() -> str:
        return "".join(draw.sample(sentences, 3))

    return [f"# Note\n\n{section()}\n\n## More\n\n{section()}\n" for _ in range(count)]


def cost(root: Path, *command: str) -> str:
    """The wall time and the peak memory of one command."""
    report = subprocess.check_output([sys.executable, "-S", "-c", MEASURE, *command], cwd=root)
    seconds, peak = map(float, report.split())
    return (
        f"{seconds * 1000:.0f} ms, {peak / (2**20 if sys.platform == 'darwin' else 2**10):.0f} MB"
    )


def latency(search: Search, queries: list[str]) -> str:
    """The median and the 95th percentile, after one query to warm up."""
    search(queries[0])
    times = []
    for query in queries:
        start = time.perf_counter()
        search(query)
        times.append((time.perf_counter() - start) * 1000)
    return f"{statistics.median(times):.1f} / {statistics.quantiles(times, n=20)[-1]:.1f} ms"


def measure(binary: Path, root: Path, queries: list[str]) -> list[str]:
    time.sleep(SETTLING_SECONDS)
    figures = [cost(root, str(binary), "index")]
    figures.append(f"{(root / '.paddock/index.db').stat().st_size / 2**20:.0f} MB")
    figures.append(cost(root, str(binary), "search", queries[0]))
    with paddock(binary, root) as search:
        return [*figures, latency(search, queries)]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--notes", nargs="+", type=int, default=[1000, 10_000])
    args = options.parse_args()

    print("| Language | Notes | `index` | File | `search`, whole process with its refresh ", end="")
    print("| Search, median / p95 | bm25s index, in memory | bm25s search |\n" + "|---" * 8 + "|")
    for language in args.languages:
        data = Xquad.load(args.xquad, language)
        queries = [question for question, _ in data.questions[::5]]
        for count in args.notes:
            documents = notes(data, count)
            with tempfile.TemporaryDirectory() as folder:
                write_workspace(Path(folder), documents, {})
                figures = measure(args.paddock, Path(folder), queries)
            start = time.perf_counter()
            search = peer(documents, language)
            figures += [f"{(time.perf_counter() - start) * 1000:.0f} ms", latency(search, queries)]
            print(f"| {language} | {count} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
