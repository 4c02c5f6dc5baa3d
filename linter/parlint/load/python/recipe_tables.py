"""The bundled tables, which stand in for a framework's source. `scripts/extract_recipes.py` makes them.

A table holds facts and no code. It has one `[key, content]` to a line, so that one name costs one line.
A bare name maps the modules that export it to its dotted name. A dotted name holds one of:

    {"module": true}
    {"value": value}
    {"bases": [dotted name], "fields": [name], "defaults": {name: value}, "factories": {name: value}}
    {"parameters": [[name, kind, default?]], "any keyword": true, "like": dotted name, "cases": [case]}

`outcomes` describes a function's cases, and how values are written.
"""

from __future__ import annotations

import json
import os
import re
from functools import cache, partial
from typing import Any

from parlint.core.cache import PACKAGE
from parlint.core.spelling import Likeness, suggest
from parlint.languages.python.classes import as_class
from parlint.languages.python.machine import Machine
from parlint.languages.python.values import Class, External, Factory, Native, Slot
from parlint.load.python import outcomes
from parlint.recipe.release import KNOWN, Release, bridge_release


@cache
def _content(table: str) -> bytes:
    with open(os.path.join(PACKAGE, "data", "recipes", f"{table}.jsonl"), "rb") as file:
        return b"\n" + file.read()


@cache
def _line(table: str, key: str) -> Any:
    content, head = _content(table), f"\n[{json.dumps(key)},".encode()
    start = content.find(head)
    return None if start < 0 else json.loads(content[start + 1 : content.index(b"\n", start + 1)])[1]


class RecipeTable:
    """`older` is the table of the release before, if this release is only assumed."""

    def __init__(self, table: str, framework: str, older: RecipeTable | None = None) -> None:
        self._table = table
        self._older = older
        self.title = f"the bundled table of {framework}"
        self._values: dict[str, Any] = {}

    def names(self) -> list[str]:
        return [name.decode() for name in re.findall(rb'\n\["(\w+)",', _content(self._table))]

    def resolve(self, name: str) -> str | None:
        """Where a bare or re-exported name is defined."""
        module, _, short = name.rpartition(".")
        homes: dict[str, str] = _line(self._table, short) or {}
        if "" in homes or module in homes:
            return homes.get(module) or homes[""]
        wanted = set(filter(None, module.split(".")))
        # In sorted order `perf_recipes` comes before `recipes`, and wins a tie as in Bridge's launcher.
        return next((homes[other] for other in sorted(homes) if wanted <= set(other.split("."))), None)

    def value(self, m: Machine, name: str) -> Any:
        if (home := self.resolve(name)) is None:
            return External(name)
        if home not in self._values:
            self._values[home] = m.lasting(lambda: self._make(m, home, _line(self._table, home)))
        return self._values[home]

    def _make(self, m: Machine, name: str, entry: dict[str, Any]) -> Any:
        via = f"{name.rpartition('.')[2]} in {self.title}"
        if "module" in entry:
            return External(name)
        if "value" in entry:
            return outcomes.decode(m, entry["value"], via, {})
        if "cases" in entry:
            behaviour = self._behaviour(name)
            writes = any(path[0] != outcomes.RESULT for path in behaviour.first)
            older = self._older._behaviour_of(name) if writes and self._older else None
            return Native(name, partial(outcomes.replay, name, behaviour, older, via))
        cls = Class(name, via, [as_class(m, m.importer.external(base)) for base in entry["bases"]])
        cls.fields = entry["fields"]
        for field, default in entry["defaults"].items():
            cls.members[field] = Slot(outcomes.decode(m, default, via, {}), via)
        for field, made in entry["factories"].items():
            make = Native(field, partial(_remake, made, via))
            cls.members[field] = Slot(Factory(make), via)
        return cls

    def _behaviour(self, name: str) -> outcomes.Behaviour:
        """A function's first case is stored as its differences from that of a similar function."""
        entry = _line(self._table, name)
        base = self._behaviour(entry["like"]).first if "like" in entry else {}
        return outcomes.Behaviour(entry, outcomes.patch(base, entry["cases"][0].get("outcome", {})))

    def _behaviour_of(self, name: str) -> outcomes.Behaviour | None:
        home = self.resolve(name)
        return self._behaviour(home) if home and "cases" in _line(self._table, home) else None


def bridge_facts(release: Release) -> RecipeTable:
    older = bridge_facts(release.previous) if release.assumed and release.previous else None
    return RecipeTable(f"bridge-{release.tables}", f"Bridge {release.tables}", older)


def advice(name: str, release: Release) -> str | None:
    short = name.rpartition(".")[2]
    if bridge_facts(release).resolve(short):
        return None
    for other in (bridge_release(version, "") for version in sorted(KNOWN, reverse=True)):
        if bridge_facts(other).resolve(short):
            return f"Bridge {other.tables} has it; give --bridge-version or --bridge-source"
    names = (known for known in bridge_facts(release).names() if known.endswith("_config"))
    meant = suggest(short if "_conf" in short else f"{short}_config", names, Likeness.VERY_CLOSE)
    return f"did you mean {meant}?" if meant else None


def _remake(content: Any, via: str, m: Machine, _: object) -> Any:
    return outcomes.decode(m, content, via, {})
