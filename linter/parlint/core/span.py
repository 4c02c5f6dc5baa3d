"""Places in files."""

from __future__ import annotations

from typing import NamedTuple


class Span(NamedTuple):
    """A range of characters in the file at the absolute `path`. Counts start at 1; the end is exclusive."""

    path: str
    line: int = 1
    column: int = 1
    end_line: int = 1
    end_column: int = 1


class Edit(NamedTuple):
    """Replace `span` with `text`. An empty span inserts."""

    span: Span
    text: str
