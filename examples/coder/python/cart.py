def total(prices: list[int], discount: int) -> int:
    """What the customer pays, in cents."""
    return sum(prices) + discount
