"""Findings and the closing summary, as text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from parlint.core.findings import Severity
from parlint.core.paths import shown
from parlint.core.span import Span
from parlint.core.wording import count, first_few, series
from parlint.engine.diagnostics import Diagnostic, Place
from parlint.engine.results import Status, Summary
from parlint.report.text.coverage import print_coverage
from parlint.report.text.screen import Screen, Styled

STYLES = {Severity.ERROR: "bold red", Severity.WARNING: "bold yellow", Severity.NOTE: "bold cyan"}
_FRAME = "blue"
_LEAD_IN = 8  # characters kept before the marked part of a long line
_MOST_RELATED = 3
_MOST_CONFIGS = 3


def location(span: Span, revision: str = "") -> str:
    return f"{shown(span.path, revision)}:{span.line}:{span.column}"


def headline(item: Diagnostic) -> list[Styled]:
    return [(f"{item.severity.value}[{item.rule}]", STYLES[item.severity]), ": "]


def print_brief(screen: Screen, item: Diagnostic) -> None:
    screen.line(f"{location(item.place.span, item.revision)}: ", *headline(item), item.message)


def print_finding(screen: Screen, item: Diagnostic) -> None:
    if screen.piped:  # one line, for grep
        screen.line(*headline(item), (item.message, "bold"))
    else:
        screen.wrap(headline(item), item.message, "bold", indent=2)
    margin = " " * max(2, len(str(item.place.span.line)))
    screen.line((f"{margin}--> ", _FRAME), location(item.place.span, item.revision))
    if item.place.text.strip() and item.place.span != Span(item.place.span.path):
        _print_source(screen, item.place, margin, STYLES[item.severity])

    def remark(word: str, text: str) -> None:
        screen.wrap([(f"{margin} = ", _FRAME), (f"{word}: ", "bold")], text, indent=len(margin) + 5)

    for place in item.related[:_MOST_RELATED]:
        remark("with", f"{place.label} ({shown(place.span.path, item.revision)}:{place.span.line})")
    if affected := _affected(item):
        remark("in", affected)
    if item.help:
        remark("help", item.help)
    screen.blank()


def _print_source(screen: Screen, place: Place, margin: str, style: str) -> None:
    span, text = place.span, place.text.rstrip()
    start = min(span.column - 1, len(text))
    end = span.end_column - 1 if span.end_line == span.line else len(text)
    room = screen.width - len(margin) - 3
    if len(text) > room:  # keep the marked part in view
        if end > room - 3 and start > _LEAD_IN:
            cut = start - _LEAD_IN
            text = "..." + text[cut:]
            start, end = start - cut + 3, end - cut + 3
        text = text if len(text) <= room else text[: room - 3] + "..."
    marks = " " * start + "^" * max(1, min(end, len(text)) - start)
    bar = (f"{margin} | ", _FRAME)
    screen.line(bar)
    screen.line((f"{span.line:>{len(margin)}} | ", _FRAME), text)
    if len(marks) + 1 + len(place.label) <= room:
        screen.line(bar, (f"{marks} {place.label}", style))
    else:
        screen.line(bar, (marks, style))
        if place.label:
            screen.wrap([bar], place.label, style)


def _affected(item: Diagnostic) -> str:
    """The configs that a finding is about, unless its place says so."""
    if item.configs == ((item.place.span.path, None),):
        return ""
    names = [name or shown(path, item.revision) for path, name in item.configs]
    return series(first_few(names, _MOST_CONFIGS), "and")


def tally(diagnostics: Sequence[Diagnostic]) -> str:
    counts = Counter(item.severity for item in diagnostics)
    found = [count(counts[severity], severity.value) for severity in Severity if counts[severity]]
    return series(found, "and") if found else "No findings"


def print_summary(
    screen: Screen, diagnostics: Sequence[Diagnostic], summary: Summary, extras: Sequence[str]
) -> None:
    screen.blank()
    worst = min((item.severity for item in diagnostics), key=lambda s: s.rank, default=None)
    coverage = (
        f"{count(summary.count(Status.CHECKED), 'config')} checked, "
        f"{summary.count(Status.PARTIAL):,} partly checked, {summary.count(Status.SKIPPED):,} skipped."
    )
    clean = "bold green" if summary.all_checked else "bold"
    lead: list[Styled] = [(tally(diagnostics), STYLES[worst] if worst else clean), ". "]
    screen.wrap(lead, coverage, indent=2)
    print_coverage(screen, summary)
    for extra in extras:
        screen.wrap([], extra)
