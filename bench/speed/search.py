"""Searches a large tree with `search_files`, beside ripgrep on one thread.

Exits 1 below a third of ripgrep's speed, or if a search adds a megabyte to the store.

python3 bench/speed/search.py target/release/paddock
"""

import argparse
import json
import random
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from statistics import median

from process import measure

# The first starts with a common word, so the regex engine has work. The second is all file access.
PATTERNS = [r"fn \w+_needle\(\d+\)", r"find_needle\(\d+\)"]
FILES_A_FOLDER, MATCHES = 50, 10
SPEED_TARGET, RECORD_TARGET_KB = 1 / 3, 1000
WORDS = ["fn", "let", "match", "self", "value", "error", "config", "return", "path", "index"]


def plant(root: Path, files: int) -> None:
    """Source-like files of 0.5 to 8 kB, in two levels of folders. A few of them match."""
    seeded = random.Random(15)
    lines = [" ".join(seeded.choices(WORDS, k=7)) + f"({n});\n" for n in range(1000)]
    for n in range(files):
        folder = root / f"src/{n // FILES_A_FOLDER**2}/{n // FILES_A_FOLDER}"
        folder.mkdir(parents=True, exist_ok=True)
        text = "".join(seeded.choices(lines, k=seeded.randint(10, 160)))
        found = f"fn find_needle({n})\n" if (n + 1) % (files // MATCHES) == 0 else ""
        (folder / f"{n}.rs").write_text(text + found)
    (root / ".gitignore").write_text("target/\n*.log\n")
    (root / "paddock.yaml").write_text('plugins: { files: { read: ["**"] } }\n')


def recorded_kb(root: Path) -> float:
    with closing(sqlite3.connect(root / ".paddock/store.db")) as store:
        return float(store.execute("SELECT sum(length(record)) FROM events").fetchone()[0] / 1000)


def compare(paddock: Path, root: Path, pattern: str, rounds: int) -> bool:
    shutil.rmtree(root / ".paddock", ignore_errors=True)
    arguments = json.dumps({"query": f"(?-i){pattern}", "regex": True})
    ours: list[str | Path] = [paddock, "call", "search_files", arguments]
    theirs = ["rg", "--threads=1", "--no-require-git", "--line-number", pattern, "."]
    # The first round compiles the plugin and warms the page cache.
    _, *pairs = [(measure(*ours, cwd=root), measure(*theirs, cwd=root)) for _ in range(rounds + 1)]
    if any(it.stdout.count("find_needle") != MATCHES for pair in pairs for it in pair):
        raise RuntimeError(f"not {MATCHES} matches: {pairs[0]}")
    own, peer = (median(it.seconds for it in side) for side in zip(*pairs, strict=True))
    record, peak = recorded_kb(root) / (rounds + 1), max(it.peak_mib for it, _ in pairs)
    print(
        f"| `{pattern}` | {own * 1000:,.0f} | {peer * 1000:,.0f} | {peer / own:.2f} "
        f"| {peak:.0f} | {record:.0f} |"
    )
    return peer / own >= SPEED_TARGET and record < RECORD_TARGET_KB


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paddock", type=Path)
    parser.add_argument("--files", type=int, nargs="+", default=[50_000, 200_000])
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    met = True
    for files in args.files:
        with tempfile.TemporaryDirectory() as folder:
            plant(Path(folder), files)
            print(f"\n| {files:,} files | ms | ripgrep ms | Share of its speed | MiB | Record kB |")
            print("|---|---|---|---|---|---|")
            for pattern in PATTERNS:
                met &= compare(args.paddock.resolve(), Path(folder), pattern, args.rounds)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
