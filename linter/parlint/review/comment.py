"""Finished text for a pull request: what `report` writes and `forge` posts."""

from __future__ import annotations

from typing import NamedTuple


class Spot(NamedTuple):
    """A place for an inline comment, with the text that suits it."""

    path: str
    """From the top of the repository."""
    line: int
    source: tuple[str, ...]
    """The lines that it covers, as they were reviewed."""
    body: str


class Inline(NamedTuple):
    rule: str
    key: str
    """The same for the same finding after another push."""
    spots: list[Spot]
    """The best first. The first that is on a changed line is used."""


class Comment(NamedTuple):
    body: str
    notable: bool
    """Otherwise it only replaces an earlier comment."""
    inline: list[Inline]
