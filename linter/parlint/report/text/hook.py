"""What a commit hook says when it passes: little, since it is read at every commit."""

from __future__ import annotations

from collections.abc import Sequence

from parlint.core.findings import Severity
from parlint.core.paths import shown
from parlint.core.wording import count, first_few, series
from parlint.engine.diagnostics import Diagnostic
from parlint.engine.results import Status, Summary
from parlint.report.text.findings import print_brief
from parlint.report.text.screen import Screen

_LEADS = {Status.SKIPPED: "Not checked", Status.PARTIAL: "Partly checked"}
_MOST_NAMES = 3
_MOST_NOTES = 2


def print_passed(screen: Screen, diagnostics: Sequence[Diagnostic], summary: Summary) -> None:
    """A line for each finding, and one each for the files that were skipped and partly checked."""
    notes = [item for item in diagnostics if item.severity is Severity.NOTE]
    for item in [*(item for item in diagnostics if item.severity is not Severity.NOTE), *notes[:_MOST_NOTES]]:
        print_brief(screen, item)
    if more := len(notes[_MOST_NOTES:]):
        screen.line(f"{count(more, 'more note')}; `parlint check` shows them.")
    for status, lead in _LEADS.items():
        if entries := [x for x in summary.entries if x.coverage.status is status and not x.other_job]:
            names = list(dict.fromkeys(shown(entry.path) or str(entry.coverage.name) for entry in entries))
            reason = entries[0].coverage.reasons[0]
            whose = "" if all(reason in entry.coverage.reasons for entry in entries) else f"{names[0]}: "
            screen.line((f"{lead}: ", "bold"), f"{_some(names)} ({whose}{reason})")


def forgotten_line(paths: Sequence[str]) -> list[str]:
    names = _some([shown(path) for path in paths])
    return [f"Not in this commit, but a config builds on it: {names} (`git add` it)"] if paths else []


def _some(names: list[str]) -> str:
    return series(first_few(names, _MOST_NAMES), "and")
