"""Passing candidates through the rules of `check`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from parlint.api import Rule
from parlint.core.findings import Finding, Severity
from parlint.core.values import Data
from parlint.engine.run import run_rules
from parlint.fit.candidate import Candidate
from parlint.fit.plan import DISTRIBUTED, EVERY_LAYER, Grid, can_set
from parlint.fit.splits import SPLIT_KEYS
from parlint.load.architecture import SHAPE_KEYS
from parlint.recipe import keys
from parlint.recipe.view import View

_GRID = frozenset(Grid(1, 1, 1, 1, 1).values)
_SEARCHED = _GRID | SPLIT_KEYS | {*EVERY_LAYER.values, *DISTRIBUTED, keys.SP, keys.MBS, keys.GPUS}
_KEPT = (_GRID - {keys.ETP}) | SHAPE_KEYS | {keys.GBS, keys.MBS, keys.VPP, *keys.CONTEXT}
_MOST_REPAIRS = 4
_MEMORY_RULE = "out-of-memory"  # the search judges memory itself


class Vetting:
    """With `inherit`, the warnings that the config already has may stay."""

    def __init__(self, view: View, rules: Sequence[Rule], *, inherit: bool) -> None:
        self._view = view
        self._rules = [rule for rule in rules if rule.name != _MEMORY_RULE]
        self._refused: list[dict[str, object]] = []
        self.runs = 0
        self.objection: Finding | None = None
        """What first barred a candidate."""
        outcome = run_rules(view.recipe, self._rules)
        found = list(zip(outcome.findings, outcome.reads, strict=True))
        self._errors = [(f, reads) for f, reads in found if f.severity is Severity.ERROR]
        self.errors = [finding for finding, _ in self._errors]
        self.warnings = {f.rule for f, _ in found if inherit and f.severity is Severity.WARNING}

    @property
    def blockers(self) -> list[Finding]:
        """The config's errors that neither a layout nor a fix cures."""
        return [finding for finding in self._unrelated() if not self._repair(finding, {})]

    @cached_property
    def repairs(self) -> dict[str, Data]:
        """The fixes for the config's errors that have nothing to do with its layout."""
        return {key: data for finding in self._unrelated() for key, data in self._repair(finding, {}).items()}

    def _unrelated(self) -> list[Finding]:
        return [finding for finding, reads in self._errors if _SEARCHED.isdisjoint(reads)]

    @cached_property
    def split_is_broken(self) -> bool:
        return any(not (SPLIT_KEYS | {keys.LAYERS}).isdisjoint(finding.blame) for finding in self.errors)

    def passing(self, candidate: Candidate) -> Candidate | None:
        """The candidate, with whatever else the rules ask it to set. None if it cannot pass."""
        given = values = dict(candidate.values)
        if any(all(given.get(key, self) == data for key, data in seen.items()) for seen in self._refused):
            return None
        read: set[str] = set()
        for _ in range(_MOST_REPAIRS):
            self.runs += 1
            outcome = run_rules(candidate.view.recipe, self._rules)
            faults = [
                pair for pair in zip(outcome.findings, outcome.reads, strict=True) if self._bars(pair[0])
            ]
            if not faults:
                return candidate
            for finding, reads in faults:
                if repair := self._repair(finding, dict(candidate.values)):
                    values, read = {**values, **repair}, read | reads
                else:  # any candidate that agrees on what this check read fails it too
                    self.objection = self.objection or finding
                    self._refused.append({key: given.get(key, self) for key in read | reads})
                    return None
            candidate = Candidate(candidate.base, candidate.plan, values, candidate.changes)
        return None

    def _bars(self, finding: Finding) -> bool:
        new_warning = finding.severity is Severity.WARNING and finding.rule not in self.warnings
        return new_warning or finding.severity is Severity.ERROR

    def _repair(self, finding: Finding, chosen: dict[str, Data]) -> dict[str, Data]:
        """A finding's fix, unless it would undo a choice or change the experiment."""
        values = dict(finding.fix.values) if finding.fix else {}
        for key, data in values.items():
            if key in _KEPT or chosen.get(key, data) != data or not can_set(self._view, key):
                return {}
        return values
