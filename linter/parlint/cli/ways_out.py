"""Quoting `fit` in `out-of-memory` findings, when there are few enough for that to be quick."""

from __future__ import annotations

from collections.abc import Sequence

from parlint.core.findings import Severity
from parlint.core.wording import gib
from parlint.engine.check import rules_for
from parlint.engine.diagnostics import Diagnostic
from parlint.load.targets import Target

_MOST_FILES = 5
_MOST_SEARCHES = 2


def with_ways_out(diagnostics: list[Diagnostic], targets: Sequence[Target]) -> list[Diagnostic]:
    wanted = [x for x in diagnostics if x.rule == "out-of-memory" and x.severity is not Severity.NOTE]
    if len(targets) > _MOST_FILES or len(wanted) > _MOST_SEARCHES:
        return diagnostics
    return [_with_way_out(item, targets) if item in wanted else item for item in diagnostics]


def _with_way_out(item: Diagnostic, targets: Sequence[Target]) -> Diagnostic:
    from parlint.fit import suggest

    path, name = item.configs[0]
    for target in targets:
        if target.loader.tree.revision == item.revision and (target.path or name) in (path, target.name):
            recipe = target.loader.load(target.path, name)[0]
            if best := suggest(recipe, rules_for(target.loader, path).rules):
                advice = f"{best.describe()} needs {gib(best.peak_bytes)}; `parlint fit` lists other ways"
                return item._replace(
                    help=advice, settings=tuple(dict.fromkeys([*item.settings, *best.values]))
                )
    return item
