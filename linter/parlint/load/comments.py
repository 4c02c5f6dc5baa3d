"""Context comments: `# parlint: gpus=16 gpu=h100`."""

from __future__ import annotations

import os
import re

from parlint.core.findings import Finding
from parlint.core.source import Source
from parlint.core.span import Span
from parlint.core.values import Value
from parlint.core.wording import closest
from parlint.load.options import WORDS, Layer

_COMMENT = re.compile(r"(?:^|\s)#\s*parlint:\s*(?!\s|ignore\b)([^#]*)")
_WORD = re.compile(r"""([^\s=,]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s,]*))?""")
_DEFINITION = re.compile(r"\s*(?:async def|def|class) ")


def comment_context(source: Source, line: int) -> tuple[Layer, list[Finding]]:
    """The context for the config defined at `line`, and the mistakes in its comments.

    A comment directly above a Python function or class, or on its first line, is for that one alone.
    """
    values: dict[str, Value] = {}
    mistakes: list[Finding] = []
    if "parlint:" in source.text:
        comments = [
            (_owner(source, number), number, match)
            for number, text in enumerate(source.lines, 1)
            if "parlint:" in text and (match := _COMMENT.search(text))
        ]
        for scope in (None, _owner(source, line) or line):
            for _, number, match in (comment for comment in comments if comment[0] == scope):
                for word in _WORD.finditer(match.string, *match.span(1)):
                    span = Span(source.path, number, word.start() + 1, number, word.end() + 1)
                    try:
                        key, value = _read_word(word[1], (word[2] or "").strip("\"'"), span)
                        values[key] = value
                    except ValueError as error:
                        mistakes.append(Finding(str(error), span=span, rule="invalid-comment"))
    return Layer(values, os.path.dirname(source.path)), mistakes


def _owner(source: Source, line: int) -> int | None:
    """The line of the definition that a comment or decorator on `line` belongs to."""
    if not source.path.endswith(".py"):
        return None
    while source.line(line).lstrip().startswith(("#", "@")):
        line += 1
    return line if _DEFINITION.match(source.line(line)) else None


def _read_word(word: str, text: str, span: Span) -> tuple[str, Value]:
    name = word.lower().replace("_", "-")
    if name not in WORDS:
        meant = closest(name, [*WORDS, "ignore"], 0.6)
        hint = f"did you mean {meant}?" if meant else f"it takes {', '.join(WORDS)}"
        raise ValueError(f"a parlint comment has no {word!r}; {hint}")
    if not text:
        raise ValueError(f"{word} needs a value, as in {word}=VALUE")
    key, parse = WORDS[name]
    try:
        return key, Value(parse(text), span=span, spelling=name)
    except ValueError as error:
        raise ValueError(f"{word}: {error}") from None
