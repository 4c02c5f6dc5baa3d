"""A comparison with what needs the rules: findings gained and lost, and the ways back."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from parlint.core.findings import Severity
from parlint.diff.compare import Change, Comparison, gained_and_lost
from parlint.diff.hidden import fixed_and_hidden
from parlint.engine.check import check_recipe, rules_for
from parlint.engine.diagnostics import Diagnostic
from parlint.estimate.memory import Fit
from parlint.estimate.profile import Profile
from parlint.load.loader import Loader
from parlint.recipe.recipe import Recipe
from parlint.why.pairs import comparable

if TYPE_CHECKING:
    from parlint.fit import Candidate


class Side(NamedTuple):
    recipe: Recipe
    loader: Loader

    def findings(self) -> list[Diagnostic]:
        """Inherited advice counts as a note. Left out, it would seem cured when a child drops its line."""
        checked = check_recipe(self.recipe, self.loader, rules_for(self.loader, self.recipe.path))
        return checked.diagnostics + [item._replace(severity=Severity.NOTE) for item in checked.inherited]


class Explained(Comparison):
    def __init__(self, old: Side, new: Side) -> None:
        super().__init__(*comparable(old.recipe, new.recipe))
        self.sides = old, new
        self._rules = rules_for(new.loader, new.recipe.path)

    @cached_property
    def findings(self) -> tuple[list[Diagnostic], list[Diagnostic]]:
        """Of the old side, and of the new, on the GPU count that the estimates assume."""
        old, new = self.sides
        return Side(self.old.recipe, old.loader).findings(), Side(self.new.recipe, new.loader).findings()

    @cached_property
    def gained_and_lost(self) -> tuple[list[Diagnostic], list[Diagnostic]]:
        return gained_and_lost(*self.findings)

    @cached_property
    def hidden(self) -> list[Diagnostic]:
        """Those of the lost findings that are not known to be fixed."""
        return fixed_and_hidden(self.old.recipe, self.new.recipe, *self.gained_and_lost)[1]

    def undo(self, change: Change) -> Profile | None:
        return self.undone(change, self._rules) if change.peak_delta else None

    @cached_property
    def way_back(self) -> Candidate | None:
        """The cheapest change that makes the new side fit, if it does not."""
        verdict = self.new.verdict
        if verdict is None or verdict.word is not Fit.OOM:
            return None

        from parlint.fit import suggest

        return suggest(self.new.recipe, self._rules, self.sides[1].loader)
