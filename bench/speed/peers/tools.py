"""The tools that every peer gets."""

from pathlib import Path


def calculate(expression: str) -> str:
    """Evaluates an arithmetic expression."""
    left, right = expression.split("*")
    return str(int(left) * int(right))


def read_file(path: str) -> str:
    """Reads a text file."""
    return Path(path).read_text(encoding="utf-8")
