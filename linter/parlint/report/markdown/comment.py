"""A review as one Markdown comment."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from parlint.core.findings import Severity
from parlint.core.paths import qualified
from parlint.core.submodules import lacking_text
from parlint.core.wording import count, first_few, series
from parlint.engine.diagnostics import ConfigId, Diagnostic
from parlint.recipe import keys
from parlint.report.ci.tracking import config_label, from_root
from parlint.report.markdown.markup import code, folded, prose
from parlint.report.markdown.tables import cause_table, config_table
from parlint.report.markdown.verdict import verdict
from parlint.report.resuming import obstacle_text
from parlint.review.branch import Review, TouchedConfig

MOST_BYTES = 60_000  # GitHub refuses a comment of 65,536 characters
_IN_VIEW = 8
_MOST_NAMES = 3


class _Section(NamedTuple):
    title: str
    lines: Sequence[str]
    heading: int = 0
    """How many of the lines head a table."""
    fold: bool = False

    def text(self, most: int) -> str:
        """With at most that many rows."""
        lines = list(self.lines[: self.heading + most])
        if left := len(self.lines) - len(lines):
            lines += ["", f"And {left:,} more, which `parlint review --format json` lists."]
        if self.fold:
            return folded(self.title, lines)
        return "\n".join([f"**{self.title}**", "", *lines] if self.title else lines)


def short_names(review: Review) -> dict[ConfigId, str]:
    """Each config by its function or its file name, as a code span, with the path where that is unclear."""
    configs = {config for entry in review.entries for config in (entry.config, entry.was) if config}
    configs.update(config for item in review.gained + review.lost + review.hidden for config in item.configs)

    def short(config: ConfigId) -> str:
        file = "" if config.name and config.path.endswith(".py") else os.path.basename(config.path)
        return qualified(file, config.name)

    uses = Counter(map(short, configs))
    return {x: code(short(x) if uses[short(x)] == 1 else config_label(x, review.root)) for x in configs}


def review_markdown(review: Review, job: str = "") -> str:
    """`job` tells it from the other reviews of the same request."""
    names = short_names(review)
    rows = [entry for entry in review.entries if entry.notable]
    sections = _sections(review, rows, names)
    opening = f"**parlint{f' ({code(job)})' if job else ''}:** {verdict(review, names)}"
    if review.lacking:
        opening += f"\n\n{_lacking(review)}"
    if not sections:
        return opening
    footer = _footer(review, rows)
    most = max(len(section.lines) for section in sections)
    while True:
        text = "\n\n".join([opening, *(section.text(most) for section in sections), footer])
        if len(text.encode()) <= MOST_BYTES or not most:
            return text
        most = most * 4 // 5


def _lacking(review: Review) -> str:
    def name(path: str) -> str:
        return code(from_root(path, review.root))

    what = f"{_few([*map(name, review.partly_read)])} could only partly be read" if review.partly_read else ""
    return f"⚠️ {what or 'Not everything could be read'}: {lacking_text(review.lacking, name)}."


def _sections(review: Review, rows: Sequence[TouchedConfig], names: Mapping[ConfigId, str]) -> list[_Section]:
    """Those that have rows: first the ones in view, then the folded ones."""
    caused = [entry for entry in rows if entry.impact.causes]
    parts = [
        _split("", "more row", config_table(rows, names), heading=2),
        _split("", "more cause", cause_table(caused, names, review.root), heading=2),
        *_finding_parts(review, names),
        _split("If it resumes from a checkpoint", "more obstacle", _obstacles(review, names)),
    ]
    sections = [*(shown for shown, _ in parts), *(rest for _, rest in parts), *_quiet(review, names)]
    return [section for section in sections if len(section.lines) > section.heading]


def _obstacles(review: Review, names: Mapping[ConfigId, str]) -> list[str]:
    configs: dict[str, list[str]] = {}
    for entry in review.entries:
        for obstacle in entry.impact.resume_obstacles:
            configs.setdefault(obstacle_text(obstacle), []).append(names[entry.config])
    return [f"- {_few(named)}: {prose(text)}" for text, named in configs.items()]


def _finding_parts(review: Review, names: Mapping[ConfigId, str]) -> list[tuple[_Section, _Section]]:
    serious = [_finding(x, review, names) for x in review.gained if x.severity is not Severity.NOTE]
    notes = [_finding(x, review, names) for x in review.gained if x.severity is Severity.NOTE]
    fixed = [_finding(item._replace(help=""), review, names) for item in review.lost]
    mended = sum(item.severity is not Severity.NOTE for item in review.lost)
    fixed_noun = "more fixed finding" if mended else "fixed note"
    hidden = [_finding(item._replace(help=""), review, names) for item in review.hidden]
    open_still = min(sum(item.severity is not Severity.NOTE for item in review.hidden), _MOST_NAMES)
    return [
        _split("New findings", "more new finding", serious),
        _split("Fixed", fixed_noun, fixed, shown=min(mended, _MOST_NAMES)),
        _split(
            "No longer reported, but not known to be fixed",
            "possibly hidden finding",
            hidden,
            shown=open_still,
        ),
        _split("", "new note", notes, shown=0),
    ]


def _split(
    title: str, noun: str, lines: Sequence[str], heading: int = 0, shown: int = _IN_VIEW
) -> tuple[_Section, _Section]:
    """The first rows in view, and the rest folded."""
    head, rows = lines[:heading], lines[heading:]
    if shown and len(rows) == shown + 1:  # a fold takes a line too
        shown += 1
    return (
        _Section(title, [*head, *rows[:shown]], heading),
        _Section(count(len(rows) - shown, noun), [*head, *rows[shown:]], heading, fold=True),
    )


def finding_text(item: Diagnostic) -> str:
    return f"**{item.severity.value}** {code(item.rule)}: {prose(item.message)}"


def _few(names: Sequence[str]) -> str:
    return series(first_few(names, _MOST_NAMES), "and")


def affected(item: Diagnostic, names: Mapping[ConfigId, str]) -> str:
    """The configs that a finding is about, unless its place says so."""
    return "" if item.configs == ((item.place.span.path, None),) else _few([names[x] for x in item.configs])


def _finding(item: Diagnostic, review: Review, names: Mapping[ConfigId, str]) -> str:
    span = item.place.span
    place = code(f"{from_root(span.path, review.root)}:{span.line}")
    details = [
        ", in ".join(filter(None, (place, affected(item, names)))),
        item.help and f"Help: {prose(item.help)}",
    ]
    return "<br>".join(filter(None, [f"- {finding_text(item)}", *details]))


def _quiet(review: Review, names: Mapping[ConfigId, str]) -> list[_Section]:
    def those(status: str) -> list[TouchedConfig]:
        return [entry for entry in review.entries if entry.status == status]

    by_change: dict[tuple[str, ...], list[str]] = {}
    for entry in review.entries:
        if entry.impact.settings and not entry.notable:
            by_change.setdefault(tuple(entry.impact.settings), []).append(names[entry.config])
    slight = [
        f"- {_few(configs)}: {_few([code(name.removeprefix(keys.GENERATION)) for name in settings])}"
        for settings, configs in sorted(by_change.items(), key=lambda item: -len(item[1]))
    ]
    renamed = [f"- {names[x.was]} → {names[x.config]}" for x in those("renamed") if x.was]
    added = [f"- {names[entry.config]}" for entry in those("added") if not entry.notable]
    removed = [f"- {names[entry.config]}" for entry in those("removed")]
    number = sum(map(len, by_change.values()))
    return [
        _Section(f"{count(number, 'config')} changed with no notable effect", slight, fold=True),
        _Section(f"{count(len(added), 'config')} added, without a memory estimate", added, fold=True),
        _Section(f"{count(len(renamed), 'config')} renamed", renamed, fold=True),
        _Section(f"{count(len(removed), 'config')} removed", removed, fold=True),
    ]


def _footer(review: Review, rows: Sequence[TouchedConfig]) -> str:
    sides = [entry.impact.new for entry in rows if entry.impact.new]
    estimated = [side for side in sides if side.peak_bytes is not None]
    gaps = {
        "assumes a GPU count (`gpus`)": sum(keys.GPUS in side.assumed for side in estimated),
        "assumes values that it cannot work out": sum(
            bool(x.assumed.keys() - keys.CONTEXT) for x in estimated
        ),
        "knows no GPU type (`gpu`)": sum(side.verdict is None for side in estimated),
        "knows too little of the model for an estimate (`model`)": len(sides) - len(estimated),
    }
    told = [f"{text} for {count(number, 'config')}" for text, number in gaps.items() if number]
    text = f"{review.head[:9]} against its merge base {review.base[:9]}."
    if estimated:
        text += " Peaks are estimates for the fullest GPU; speed is estimated tokens per GPU."
    if told:
        text += f" parlint {series(told, 'and')}."
    return f"<sub>{text}</sub>"
