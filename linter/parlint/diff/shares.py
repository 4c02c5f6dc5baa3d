"""Each change's share of a total: its average effect over the orders in which the changes could be made."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations
from math import comb, fsum
from random import Random
from typing import TypeAlias

Measure: TypeAlias = Callable[[frozenset[str]], float]
"""A quantity after some of the changes."""

EXACT_UP_TO = 7
SAMPLED_ORDERS = 24


def shares(names: Sequence[str], measure: Measure) -> dict[str, float]:
    """Shapley values. They add up to the whole effect, and change sign when the sides swap."""
    measure = cache(measure)
    return _exact(sorted(names), measure) if len(names) <= EXACT_UP_TO else _sampled(sorted(names), measure)


def _exact(names: list[str], measure: Measure) -> dict[str, float]:
    return {
        name: fsum(
            (measure(frozenset({*before, name})) - measure(frozenset(before)))
            / (len(names) * comb(len(names) - 1, size))
            for size in range(len(names))
            for before in combinations([other for other in names if other != name], size)
        )
        for name in names
    }


def _sampled(names: list[str], measure: Measure) -> dict[str, float]:
    """A fixed sample. Taking each order backwards too is what keeps the sides symmetric."""
    effects: dict[str, list[float]] = {name: [] for name in names}
    random = Random(0)
    for _ in range(SAMPLED_ORDERS // 2):
        order = random.sample(names, len(names))
        for steps in (order, order[::-1]):
            for at, name in enumerate(steps):
                effects[name].append(measure(frozenset(steps[: at + 1])) - measure(frozenset(steps[:at])))
    return {name: fsum(values) / len(values) for name, values in effects.items()}


def whole_shares(exact: dict[str, float], total: int) -> dict[str, int]:
    """Rounded so that they still add up."""
    rounded = {name: round(share) for name, share in exact.items()}
    if rounded:
        rounded[max(rounded, key=lambda name: abs(rounded[name]))] += total - sum(rounded.values())
    return rounded
