"""Checking many files, with each file's report cached for as long as all that it read is unchanged."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from parlint.core.cache import PACKAGE, code_fingerprint
from parlint.engine.check import FileReport, check_file
from parlint.engine.diagnostics import Diagnostic
from parlint.engine.locate import about_file
from parlint.engine.parallel import map_in_order
from parlint.engine.plugins import plugins_fingerprint
from parlint.engine.run import crash
from parlint.engine.selection import Selection
from parlint.load.targets import Target
from parlint.load.workspace import installed_bridge

# These say where the Hugging Face cache is, and so which files a check looks for.
_PLACES = ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME", "HOME")


class Summary(NamedTuple):
    checked: int
    partly: int
    skipped: Counter[str]
    """Files, by the reason."""
    unknown: Counter[str]
    """Configs, by the setting that stopped a check."""


def check_files(
    targets: Sequence[Target], selection: Selection, progress: Callable[[int, int], None] | None = None
) -> list[FileReport]:
    places = [os.environ.get(name) for name in _PLACES]
    common = repr((code_fingerprint(PACKAGE), plugins_fingerprint(), installed_bridge(), places, selection))

    def slot(target: Target) -> tuple[str, str]:
        loader = target.loader
        name = repr(("report", loader.tree.revision, target.path or os.getcwd(), target.name))
        return name, repr((common, loader.setup.options, loader.project(target.path or target.label)))

    def recall(target: Target) -> FileReport | None:
        if not (stored := target.loader.setup.cache.get(*slot(target))):
            return None
        fingerprints, row = stored
        report = FileReport.from_json(row)
        return report if fingerprints == _fingerprints(target, report) else None

    def check(target: Target) -> FileReport:
        report = check_file(target, selection)
        if not any(item.rule == "internal-error" for item in report.diagnostics):
            target.loader.setup.cache.put(*slot(target), [_fingerprints(target, report), report])
        return report

    reports = {target: report for target in targets if (report := recall(target))}
    missing = [target for target in targets if target not in reports]
    for done, report in enumerate(map_in_order(check, missing, _lost)):
        reports[missing[done]] = report
        if progress:
            progress(done + 1, len(missing))
    return [reports[target] for target in targets]


def _fingerprints(target: Target, report: FileReport) -> list[str]:
    return [target.loader.tree.fingerprint(path) for path in report.depends]


def _lost(target: Target) -> FileReport:
    finding = crash("reading this file", ChildProcessError("its process died"))
    return FileReport(
        target.path, [about_file(finding, target.path, target.loader.tree)], [], "unreadable", [], [], []
    )


def diagnostics_of(reports: Sequence[FileReport]) -> list[Diagnostic]:
    """Every finding, and a note for each ignore comment that no checked file used."""
    used = {comment for report in reports for comment in report.used}
    stale = [item for report in reports for comment, item in report.stale if comment not in used]
    return [item for report in reports for item in report.diagnostics] + stale


def summarise(reports: Iterable[FileReport]) -> Summary:
    skipped: Counter[str] = Counter()
    configs = []
    for report in reports:
        configs += report.unknown
        skipped.update([report.skipped] if report.skipped else [])
    partly = sum(map(bool, configs))
    return Summary(
        len(configs) - partly, partly, skipped, Counter(key for config in configs for key in config)
    )
