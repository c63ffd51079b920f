"""The tool that every peer gets."""


def calculate(expression: str) -> str:
    """Evaluates an arithmetic expression."""
    left, right = expression.split("*")
    return str(int(left) * int(right))
