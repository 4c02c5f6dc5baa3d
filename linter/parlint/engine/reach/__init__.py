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
from parlint.load.workspace import Workspace


def reached(changed: Sequence[str], files: Sequence[str], old: Tree | None, new: Loader) -> set[str]:
    """Those of `files` that might build on what changed, directly or through others.

    Without the `old` tree, everything in a changed file counts as changed.
    """
    modules = Modules(files, new.tree, new.setup.cache)
    changes = modules.altered_by(changed, old)
    found = {*changed, *changes}
    named = {*changed, *(path for path in changes if path not in changed and _is_followed(path, old, new))}
    in_use = {path: names for path, names in changes.items() if not is_test(path, new.tree)}
    clues = clues_of(in_use, named | modules.defaulting_to(named), changed_flags(changed, old, new))
    others = {x: Mentions(new, x) for x in files if x not in found and reader_name(x) != "python"}
    while hits := {path for path, mentions in others.items() if mentions.include(clues)}:
        others = {path: mentions for path, mentions in others.items() if path not in hits}
        found |= hits
        clues = clues_of({}, hits | modules.defaulting_to(hits), set())
    return found.intersection(files) | repinned(changed, files, old, new.tree)


def _is_followed(program: str, old: Tree | None, new: Loader) -> bool:
    """Whether parlint runs through it for a script that starts it. If not, only its own text matters."""
    if any(os.path.basename(program) in dialect.shell.launchers for dialect in new.setup.dialects):
        return False
    now = new.workspace(program)
    sides = [now, *([Workspace(old, now.options, now.cache, now.dialects)] if old else [])]
    sources = [(side.tree.source(program), side) for side in sides if side.tree.text(program)]
    return any(builds_on_framework(*source) or may_be_config(*source) for source in sources)
