"""Numbers and lists as messages print them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

GIB = 1 << 30


def gib(size: float) -> str:
    return f"{size / GIB:,.1f} GiB"


def parameters(number: float) -> str:
    return f"{number / 1e9:,.2f}B" if number >= 1e9 else f"{number / 1e6:,.1f}M"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def series(items: Iterable[object], word: str = "or") -> str:
    """`1, 2 or 4`."""
    *first, last = [str(item) for item in items] or [""]
    return f"{', '.join(first)} {word} {last}" if first else last


def first_few(names: Sequence[str], most: int) -> list[str]:
    """`a`, `b` and `3 more`. A single name is never left out."""
    return list(names) if len(names) <= most + 1 else [*names[:most], f"{len(names) - most:,} more"]
