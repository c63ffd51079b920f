"""XQuAD, and the two search engines that are compared on it."""

import argparse
import json
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import bm25s
import Stemmer

LANGUAGES = ("en", "zh")
TOP_K = 3

# From a query to the numbers of the best documents.
Search = Callable[[str], list[int]]


@dataclass
class Xquad:
    paragraphs: list[str]
    # Each with the number of the paragraph that answers it.
    questions: list[tuple[str, int]]

    @staticmethod
    def load(folder: Path, language: str) -> "Xquad":
        articles = json.loads((folder / f"xquad.{language}.json").read_bytes())["data"]
        paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
        return Xquad(
            [paragraph["context"] for paragraph in paragraphs],
            [(qa["question"], n) for n, it in enumerate(paragraphs) for qa in it["qas"]],
        )


def parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("paddock", type=lambda path: Path(path).resolve(), help="the binary")
    parser.add_argument("xquad", type=Path, help="the folder of xquad.en.json and xquad.zh.json")
    parser.add_argument("--languages", nargs="+", choices=LANGUAGES, default=LANGUAGES)
    return parser


def write_workspace(root: Path, documents: list[str], rag: dict[str, object]) -> None:
    """One document a file. File names are searched too, so these say nothing."""
    (root / "notes").mkdir()
    for number, text in enumerate(documents):
        (root / f"notes/doc{number}.md").write_text(text, encoding="utf-8")
    config = {"context": {"rag": {"sources": ["notes"], "top_k": TOP_K, **rag}}}
    (root / "paddock.yaml").write_text(json.dumps(config))


@contextmanager
def paddock(binary: Path, root: Path) -> Iterator[Search]:
    """One process answers every query. A warning, such as of a fallback, voids the run."""
    command = [str(binary), "search", "--stdin"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, cwd=root, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8"
    ) as process:

        def search(query: str) -> list[int]:
            assert process.stdin and process.stdout
            print(" ".join(query.split()), file=process.stdin, flush=True)
            passages = json.loads(process.stdout.readline() or "[]")
            return [int(Path(it["path"]).stem.removeprefix("doc")) for it in passages]

        yield search
        _, errors = process.communicate()
        if process.returncode or "warning" in errors:
            raise SystemExit(errors)


def peer(documents: list[str], language: str) -> Search:
    """bm25s, with its stop words and a stemmer in English, and characters and pairs in Chinese."""
    stemmer = Stemmer.Stemmer("english")

    def tokenize(texts: list[str]) -> list[list[str]]:
        if language == "zh":
            return [chinese_terms(text) for text in texts]
        tokens: list[list[str]] = bm25s.tokenize(
            texts, stopwords="en", stemmer=stemmer, return_ids=False, show_progress=False
        )
        return tokens

    index = bm25s.BM25()
    index.index(tokenize(documents), show_progress=False)

    def search(query: str) -> list[int]:
        found, _ = index.retrieve(tokenize([query]), k=TOP_K, show_progress=False)
        return [int(number) for number in found[0]]

    return search


def chinese_terms(text: str) -> list[str]:
    units = re.findall(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+", text.lower())
    pairs: list[str] = re.findall(r"(?=([\u3400-\u9fff]{2}))", text)
    return units + pairs
