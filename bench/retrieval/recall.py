"""How often the paragraph that answers an XQuAD question is among the first that are found."""

import tempfile
from pathlib import Path

from common import Search, Xquad, paddock, parser, peer, write_workspace


def recall(search: Search, questions: list[tuple[str, int]]) -> str:
    results = [(search(question), answer) for question, answer in questions]
    shares = (sum(answer in found[:k] for found, answer in results) / len(results) for k in (1, 3))
    return " | ".join(f"{share:.3f}" for share in shares)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--questions", type=int, help="ask only the first so many")
    options.add_argument("--embeddings", metavar="MODEL", help="a hub name or an absolute folder")
    options.add_argument("--rerank", metavar="MODEL", help="a hub name or an absolute folder")
    args = options.parse_args()
    models = {"embeddings": args.embeddings, "rerank": args.rerank}
    rag: dict[str, object] = {key: {"model_name": name} for key, name in models.items() if name}

    print("| Language | Questions | Engine | Recall@1 | Recall@3 |\n|---|---|---|---|---|")
    for language in args.languages:
        data = Xquad.load(args.xquad, language)
        questions = data.questions[: args.questions]
        with tempfile.TemporaryDirectory() as folder:
            write_workspace(Path(folder), data.paragraphs, rag)
            with paddock(args.paddock, Path(folder)) as search:
                ours = recall(search, questions)
        theirs = recall(peer(data.paragraphs, language), questions)
        for engine, figures in ((" + ".join(["Paddock", *rag]), ours), ("bm25s", theirs)):
            print(f"| {language} | {len(questions)} | {engine} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
