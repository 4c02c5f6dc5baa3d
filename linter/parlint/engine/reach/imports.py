"""What Python files import, and whether that has changed.

A *reference* is a dotted name as a tuple: `from a.b import c` gives `("a", "b", "c")`. Where `sys.path`
starts is not known, so a module answers to every ending of its path.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from parlint.load.python.packages import TRUSTED, is_followed, is_library

Reference: TypeAlias = tuple[str, ...]

EVERYTHING = "*"
_IMPORT = re.compile(r"import\b[ \t]*(\((?:[^)#]|#.*)*|[^\n;]*)")
_FROM = re.compile(r"\bfrom\b[ \t]*([\w.]+)[ \t]*\Z")
_LONGEST_FROM = 300
_NAME = re.compile(r"#.*|\bas\s+\w+|([\w.]+|\*)")
_QUOTED = re.compile(r"""(import_module\(\s*f?)?["']([A-Za-z_][\w.]*)([{%"'])""")


def parts_of(path: str) -> Reference:
    """The longest name of the module in a file. It starts at the root, so no package is its namesake."""
    parts = tuple(os.path.splitext(path)[0].split(os.sep))
    return parts[:-1] if parts[-1] == "__init__" else parts


def absolute(dotted: str, path: str) -> Reference:
    """What a module's name means in the file at `path`."""
    name = dotted.lstrip(".")
    dots = len(dotted) - len(name)
    above = path.split(os.sep)[:-dots] if dots else []
    return (*above, *filter(None, name.split(".")))


def quoted(text: str) -> set[Reference]:
    """The modules that strings may name for `import_module`. Of `f"a.b_{x}"`, only `a` is certain."""
    strings = ((name, end) for call, name, end in _QUOTED.findall(text) if call or "." in name)
    names = (name if end in "\"'" else name.rpartition(".")[0] for name, end in strings)
    return {tuple(filter(None, name.split("."))) for name in names if name}


def imported(path: str, text: str) -> set[Reference]:
    """All that a file may import, told without parsing it."""
    found = quoted(text) if "import_module" in text else set()
    text = text.replace("\\\n", " ")
    for statement in _IMPORT.finditer(text):
        start = statement.start()
        earliest = max(start - _LONGEST_FROM, 0)
        origin = _FROM.search(text, max(text.rfind("\n", earliest, start), earliest), start)
        for name in filter(None, _NAME.findall(statement[1])):
            parts = tuple(name.split("."))
            if origin:
                module = absolute(origin[1], path)
                found.add(module if name == EVERYTHING else module + parts)
            else:
                found.add(parts[:1])  # it binds the top package
    return found


class Changes:
    """Some names of some modules, which may differ."""

    def __init__(self, altered: dict[str, set[str]], own: frozenset[str]) -> None:
        """`own` has the name of each folder and module of the repository."""
        self._own = own
        self._names: dict[Reference, set[str]] = {}
        self._holders: set[Reference] = set()
        for path, names in altered.items():
            for module in _importable(parts_of(path)):
                self._names.setdefault(module, set()).update(names)
                self._holders.update(module[: end + 1] for end in range(len(module)))
        self._answers: dict[Reference, bool] = {}

    def names_in(self, module: Reference) -> set[str]:
        return set[str]().union(*(self._names.get(one, ()) for one in self._meanings(module)))

    def touch(self, references: Iterable[Reference]) -> bool:
        """Whether any of these is a changed name, a part of one, or a module or package that holds one."""
        for reference in references:
            if reference not in self._answers:
                self._answers[reference] = any(map(self._is_changed, self._meanings(reference)))
            if self._answers[reference]:
                return True
        return False

    def _is_changed(self, reference: Reference) -> bool:
        modules = ((self._names.get(reference[:end]), name) for end, name in enumerate(reference))
        return reference in self._holders or any(
            names and (name in names or EVERYTHING in names) for names, name in modules
        )

    def _meanings(self, reference: Reference) -> Iterator[Reference]:
        """A package that the repository does not have may be a link to one that it has."""
        yield reference
        top = reference[0] if reference else ""
        if top not in self._own and top not in TRUSTED and not is_library(top):
            yield reference[1:]


def _importable(parts: Reference) -> Iterator[Reference]:
    """The names under which parlint would read a module. Most of Megatron it knows by name alone."""
    for start in range(len(parts)):
        dotted = ".".join(parts[start:])
        if is_followed(dotted) and not is_library(dotted):
            yield parts[start:]
