"""The public names for rule authors. docs/writing-a-rule.md describes them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeAlias, TypeVar

from parlint.core.findings import Finding, Fix, Severity
from parlint.core.values import Origin, Undetermined
from parlint.core.wording import count, gib, series
from parlint.recipe import keys, sizes
from parlint.recipe.dialect import Trait
from parlint.recipe.view import View

__all__ = [
    "Context",
    "Finding",
    "Fix",
    "Origin",
    "Rule",
    "Severity",
    "Trait",
    "Undetermined",
    "count",
    "gib",
    "keys",
    "series",
    "sizes",
]


class Context(View):
    """One config, as a check sees it. Reading an unknown setting ends the check, and that is recorded."""

    @cached_property
    def estimate(self) -> View:
        """The same config with the usual values assumed for unknown settings. Not for errors."""
        return View(self.recipe, assuming=True)

    def spell(self, key: str) -> str:
        """A setting's name as the user's file spells it."""
        return self.recipe.spell(key)


Check: TypeAlias = Callable[[Context], "Finding | Iterable[Finding] | None"]
C = TypeVar("C", bound=Check)


class Rule:
    """Checks that a user would select or ignore together.

    The first line of `doc` is the summary, and the rest the explanation, in Markdown. `upstream` names
    the function that the rule mirrors.
    """

    def __init__(self, name: str, severity: Severity, doc: str | None, upstream: str = "") -> None:
        self.name = name
        self.severity = severity
        self.summary, _, explanation = (doc or "").strip().partition("\n")
        self.explanation = explanation.strip()
        self.upstream = upstream
        self.checks: list[Check] = []

    def check(self, function: C) -> C:
        """Add a check: a function that returns a finding or None, or yields findings."""
        self.checks.append(function)
        return function
