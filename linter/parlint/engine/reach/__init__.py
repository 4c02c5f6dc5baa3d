"""The files that a change might affect. Loading them tells which it does; this spares loading the rest,
so it errs towards too many."""

from __future__ import annotations

import os
from collections.abc import Sequence

from parlint.core.tree import Tree
from parlint.engine.reach.mentions import Mentions, clues_of
from parlint.engine.reach.modules import Modules, is_test
from parlint.engine.reach.unnamed import changed_flags, repinned
from parlint.load.files import reader_name
from parlint.load.loader import Loader
from parlint.load.python.prefilter import builds_on_framework, may_be_config
from parlint.load.readers import is_known_launcher
from parlint.load.workspace import Workspace


class Reach:
    """Some files, each searched once for what it names, however many changes are followed."""

    def __init__(self, files: Sequence[str], new: Loader) -> None:
        self._files = files
        self._new = new
        self._modules = Modules(files, new.tree, new.setup.cache)
        self._others = {path: Mentions(new, path) for path in files if reader_name(path) != "python"}
        self._earlier: dict[tuple[Tree, Workspace], Workspace] = {}

    def of(self, changed: Sequence[str], old: Tree | None) -> set[str]:
        """Those that might build on what changed, directly or through others.

        Without the `old` tree, everything in a changed file counts as changed.
        """
        modules, new = self._modules, self._new
        changes = modules.altered_by(changed, old)
        found = {*changed, *changes}
        named = {*changed, *(x for x in changes if x not in changed and self._is_followed(x, old))}
        in_use = {path: names for path, names in changes.items() if not is_test(path, new.tree)}
        clues = clues_of(in_use, named | modules.defaulting_to(named), changed_flags(changed, old, new))
        while hits := {
            x for x, mentions in self._others.items() if x not in found and mentions.include(clues)
        }:
            found |= hits
            clues = clues_of({}, hits | modules.defaulting_to(hits), set())
        return found.intersection(self._files) | repinned(changed, self._files, old, new.tree)

    def _is_followed(self, program: str, old: Tree | None) -> bool:
        """Whether parlint runs through it for a script that starts it. If not, only its own text matters."""
        if is_known_launcher(os.path.basename(program), self._new.setup.dialects):
            return False
        now = self._new.workspace(program)
        sides = [now]
        if old:
            earlier = Workspace(old, now.options, now.cache, now.dialects)
            sides.append(self._earlier.setdefault((old, now), earlier))
        sources = [(side.tree.source(program), side) for side in sides if side.tree.text(program)]
        return any(builds_on_framework(*source) or may_be_config(*source) for source in sources)
