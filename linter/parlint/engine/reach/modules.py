"""Following a change through Python files, name by name.

By file, a package's `__init__` would link everything to everything.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from parlint.core.cache import Cache
from parlint.core.tree import Tree
from parlint.engine.reach.imports import Changes, imported, parts_of
from parlint.engine.reach.mentions import file_names, yaml_stems
from parlint.engine.reach.outline import Outline
from parlint.load.files import reader_name
from parlint.load.python.packages import is_framework_code
from parlint.load.python.prefilter import holds_tests

_CONFIG = re.compile(r"""["'/]([\w.-]+)\.ya?ml["']|config_name *= *["'](?:[\w.-]+/)*([\w-]+)""")


class Modules:
    """The Python files that are no tests. Only those that import something changed are parsed."""

    def __init__(self, files: Sequence[str], tree: Tree, cache: Cache) -> None:
        self._tree = tree
        self._cache = cache
        self._paths = [path for path in files if reader_name(path) == "python" and not is_test(path, tree)]
        self._imports = {path: imported(path, tree.text(path)) for path in self._paths}
        self._outlines: dict[str, Outline] = {}

    def altered_by(self, changed: Sequence[str], old: Tree | None) -> dict[str, set[str]]:
        """For each module, the names that may differ."""
        edited = [path for path in changed if reader_name(path) == "python"]
        own = frozenset(part for path in (*self._paths, *edited) for part in parts_of(path))
        news = {
            path: self._outline(path).altered_by_edits(Outline(path, old.text(path) if old else ""))
            for path in edited
        }
        _add(news, self._reading([path for path in changed if reader_name(path) in ("yaml", None)]))
        altered: defaultdict[str, set[str]] = defaultdict(set)
        while news := {path: left for path, names in news.items() if (left := names - altered[path])}:
            _add(altered, news)
            changes = Changes(news, own)
            users = (path for path in self._paths if changes.touch(self._imports[path]))
            news = {path: self._outline(path).altered_by(changes) for path in users}
        return {path: names for path, names in altered.items() if names}

    def defaulting_to(self, paths: set[str]) -> set[str]:
        """The programs that may read one of these as their config, when a script names none."""
        stems = yaml_stems(paths)
        return {path for path, own in self._configs.items() if not stems.isdisjoint(own)} if stems else set()

    @cached_property
    def _configs(self) -> dict[str, set[str]]:
        texts = ((path, self._tree.text(path)) for path in self._paths)
        return {
            path: {yaml or hydra for yaml, hydra in _CONFIG.findall(text)}
            for path, text in texts
            if "yaml" in text or ".yml" in text or "config_name" in text
        }

    def _reading(self, data: list[str]) -> dict[str, set[str]]:
        """The names whose code may open one of these files."""
        ends = _endings(file_names(data))
        shortest = {name for name in ends if name[1:] not in ends}
        return {
            path: self._outline(path).naming(ends)
            for path in self._paths
            if not is_framework_code(path) and any(name in self._tree.text(path) for name in shortest)
        }

    def _outline(self, path: str) -> Outline:
        if path not in self._outlines:
            self._outlines[path] = Outline(path, self._tree.text(path), self._cache)
        return self._outlines[path]


def _add(names: dict[str, set[str]], more: dict[str, set[str]]) -> None:
    for path in more:
        names.setdefault(path, set()).update(more[path])


def is_test(path: str, tree: Tree) -> bool:
    """A test is not read as a config."""
    return os.path.basename(path).startswith("test_") and holds_tests(tree.text(path))


def _endings(names: set[str]) -> set[str]:
    """Each name, and the ends of it that Python code may add to a variable, down to its extension."""
    return {name[start:] for name in names for start in range(max(name.rfind("."), 0) + 1)}
