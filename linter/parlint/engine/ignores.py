"""Suppression comments: `# parlint: ignore[rule-name] reason`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from parlint.core.errors import InputError
from parlint.core.source import Source
from parlint.core.span import Span
from parlint.core.tree import Tree

_IGNORE = re.compile(r"#\s*parlint:\s*ignore\b(?:\s*\[([^\]]*)\])?")


class Ignore(NamedTuple):
    span: Span
    rule: str
    """Empty when the comment names none."""


def ignores_in(source: Source, lines: Iterable[int] | None = None) -> Iterator[Ignore]:
    if "parlint:" not in source.text:
        return
    for number in range(1, len(source.lines) + 1) if lines is None else lines:
        for match in _IGNORE.finditer(source.line(number)):
            span = Span(source.path, number, match.start() + 1, number, match.end() + 1)
            yield from (Ignore(span, name) for name in re.findall(r"[^\s,]+", match[1] or "") or [""])


def silencing(rule: str, spans: Iterable[Span], tree: Tree) -> list[Ignore]:
    """The comments that silence a rule at any of these places."""
    found = []
    for span in spans:
        try:
            source = tree.source(span.path) if os.path.isabs(span.path) else None
        except InputError:
            continue
        if source and "parlint:" in source.text:
            found += [ignore for ignore in ignores_in(source, _reach(source, span)) if ignore.rule == rule]
    return found


def _reach(source: Source, span: Span) -> range:
    """The lines whose comments count for a span: its own, and the comment lines directly above.

    The top of a file takes the comments that open it. A shell command takes those above its first line,
    since none can stand between its continued lines.
    """
    first, last = span.line, min(span.end_line, span.line + 100)
    if span == Span(source.path):
        while source.line(last + 1).lstrip().startswith(("#", "---")):
            last += 1
    while source.line(first - 1).endswith("\\") or source.line(first - 1).lstrip().startswith(("#", "@")):
        first -= 1
    return range(first, last + 1)
