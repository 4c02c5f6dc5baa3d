"""The files that a change might affect. Loading them tells which it does; this spares loading the rest.

In Python a change is followed name by name: by file, a package's `__init__` links everything to everything.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from parlint.core.tree import Tree
from parlint.engine.outline import EVERYTHING, Outline, module_name, words
from parlint.load.files import reader_name
from parlint.load.loader import Loader
from parlint.load.options import RECIPE
from parlint.recipe import keys

_COMMENT = re.compile(r"^[ \t]*#(?!.*parlint:).*", re.M)


def _file_names(paths: Iterable[str]) -> set[str]:
    """What other files may call these. A model goes by its folder too."""
    pairs = [os.path.split(path) for path in paths]
    return {name for _, name in pairs} | {os.path.basename(x) for x, name in pairs if name == "config.json"}


def _is_module(path: str) -> bool:
    """No config imports a test."""
    return reader_name(path) == "python" and not os.path.basename(path).startswith("test_")


def _pieces(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[a-z0-9]+", text.lower()))


class _Clues(NamedTuple):
    """What a YAML file or a script could call the things that changed."""

    recipes: set[str]
    files: set[str]
    stems: set[str]
    """Hydra names a file by its stem."""
    parts: list[tuple[frozenset[str], float]]
    """The pieces of each name, and the share of them that a script which builds it must hold."""


def _clues(changes: dict[str, set[str]], paths: set[str]) -> _Clues:
    # Outside Python, a recipe goes by its file, or by a name of several parts.
    recipes = {name for names in changes.values() for name in names if name.strip("_").count("_") > 1}
    stems = {os.path.splitext(os.path.basename(x))[0] for x in paths if reader_name(x) == "yaml"}
    parts = [(_pieces(name), 0.75) for name in recipes] + [(_pieces(stem), 1.0) for stem in stems]
    return _Clues(recipes, _file_names(paths), stems, parts)


class _Reader:
    """A YAML file or a script, which names a file or a recipe in its text or through its context."""

    def __init__(self, loader: Loader, path: str) -> None:
        layers = [loader.setup.options.flags, *loader.project(path).options.project(path)]
        context = (
            str(x.values[key].data) for x in layers for key in (RECIPE, keys.MODEL_ID) if key in x.values
        )
        self._path = path
        self._text = " ".join([_COMMENT.sub("", loader.tree.text(path)), *context])
        self._globs = tuple(re.findall(r"\*[\w-]*(\.ya?ml|\.sh)\b", self._text))

    @cached_property
    def _words(self) -> frozenset[str]:
        return words(self._text)

    @cached_property
    def _script_pieces(self) -> frozenset[str]:
        return _pieces(f"{os.path.basename(self._path)} {self._text}")

    def mentions(self, clues: _Clues) -> bool:
        text = self._text
        if any(name in text or name.endswith(self._globs) for name in clues.files):
            return True
        if clues.recipes and not clues.recipes.isdisjoint(self._words):
            return True
        if reader_name(self._path) == "shell":
            return any(len(name & self._script_pieces) >= share * len(name) for name, share in clues.parts)
        named = (stem for stem in clues.stems if stem in text)
        return "defaults" in text and any(
            re.search(rf"(?<![\w-]){re.escape(x)}(?![\w-])", text) for x in named
        )


def reached(changed: Sequence[str], files: Sequence[str], old: Tree | None, new: Loader) -> set[str]:
    """Those of `files` that might build on what changed, directly or through others.

    Without the `old` tree, everything in a changed file counts as changed.
    """
    python = {path: new.tree.text(path) for path in files if _is_module(path)}
    others = {x: _Reader(new, x) for x in set(files).difference(changed) if reader_name(x) != "python"}
    outline = cache(lambda path: Outline(path, new.tree.text(path), new.setup.cache))
    altered = {
        path: outline(path).altered_by_edits(Outline(path, old.text(path) if old else ""))
        for path in changed
        if _is_module(path)
    }
    followed: defaultdict[str, set[str]] = defaultdict(set)
    found, fresh = set(changed), set(changed)
    while True:
        changes = _unfollowed(altered, followed)
        if not changes and not fresh:
            return found.intersection(files)
        clues = _clues(changes, fresh)
        hits = {path for path, item in others.items() if item.mentions(clues)}
        others = {path: item for path, item in others.items() if path not in hits}
        changes[""] = _file_names(path for path in fresh if reader_name(path) in ("yaml", None))
        altered = {}
        for path, text in python.items():
            if _may_use(path, text, changes) and (names := outline(path).altered_by(changes)):
                altered[path] = names
        fresh = (hits | altered.keys()) - found
        found |= fresh


def _unfollowed(altered: dict[str, set[str]], followed: defaultdict[str, set[str]]) -> dict[str, set[str]]:
    """The names of each module that are news, which are then marked as followed."""
    changes: dict[str, set[str]] = {}
    for path, names in altered.items():
        module = module_name(path)
        if news := names - followed[module]:
            followed[module] |= news
            changes.setdefault(module, set()).update(news)
    return changes


def _may_use(path: str, text: str, changes: dict[str, set[str]]) -> bool:
    """A glance, which spares parsing most files."""
    package = os.path.basename(os.path.dirname(path))
    return any(
        (module == package or module in text)
        and (
            any(name in text for name in names)
            or (bool(module) and (EVERYTHING in names or "import *" in text))
        )
        for module, names in changes.items()
    )
