"""Rough time and memory of a selector's fit."""

from typing import Any

from reliab_cli.cost import Cost


def selection_cost(selector: Any, n: int, d: int) -> Cost:
    """Of an unfitted selector, ours or a user's, on n samples with d features."""
    return Cost(2e-9 * (n * d + 10 * min(n, d) ** 2) * min(n, d), 8 * (6 * n * d + 4 * n * n))
