"""Suppression comments: `# parlint: ignore[rule-name] reason`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from parlint.core.errors import InputError
from parlint.core.source import Source
from parlint.core.span import Span
from parlint.core.tree import Tree
from parlint.load.comments import REACH, directives

_IGNORE = re.compile(r"#\s*parlint:\s*ignore\b(?:\s*\[([^\]#]*)\])?")


class Ignore(NamedTuple):
    span: Span
    rule: str
    """Empty when the comment names none."""


@lru_cache(maxsize=32)
def ignores_in(source: Source) -> list[Ignore]:
    return [
        Ignore(Span(source.path, number, match.start() + 1, number, match.end() + 1), name)
        for number, text in directives(source)
        for match in _IGNORE.finditer(text)
        for name in re.findall(r"[^\s,]+", match[1] or "") or [""]
    ]


def silencing(rule: str, spans: Iterable[Span], tree: Tree) -> list[Ignore]:
    """The comments that silence a rule at any of these places."""
    found = []
    for span in spans:
        with suppress(InputError):
            source = tree.source(span.path) if os.path.isabs(span.path) else None
            if source and (named := [ignore for ignore in ignores_in(source) if ignore.rule == rule]):
                lines = _reach(source, span)
                found += [ignore for ignore in named if ignore.span.line in lines]
    return found


def _reach(source: Source, span: Span) -> range:
    """The lines whose comments count for a span: its own, and the comment lines directly above.

    The top of a file takes the comments that open it. A shell command takes those above its first line,
    since none can stand between its continued lines.
    """
    first, last = span.line, min(span.end_line, span.line + REACH)
    if span == Span(source.path):
        while last < REACH and source.line(last + 1).lstrip().startswith(("#", "---")):
            last += 1
    while first > span.line - REACH and _leads_on(source.line(first - 1)):
        first -= 1
    return range(first, last + 1)


def _leads_on(line: str) -> bool:
    return line.endswith("\\") or line.lstrip().startswith(("#", "@"))
