"""Which top-level names of a Python file rest on which, to follow a change without evaluating anything."""

from __future__ import annotations

import ast
import os
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from parlint.core.cache import Cache, code_fingerprint

Reference: TypeAlias = tuple[str, str]
"""The last part of a module's name, and a name in it. Without a module, the name of a file."""

EVERYTHING = "*"
_NO_CACHE = Cache(None)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Statement(NamedTuple):
    text: str
    binds: frozenset[str]
    """Nothing if it may alter any name of its file."""
    local: frozenset[str]
    foreign: frozenset[Reference]


def words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def module_name(path: str) -> str:
    folder, name = os.path.split(os.path.splitext(path)[0])
    return os.path.basename(folder) if name == "__init__" else name


class Outline:
    def __init__(self, path: str, text: str, cache: Cache = _NO_CACHE) -> None:
        self._package = os.path.basename(os.path.dirname(path))
        slot = f"outline {path}", code_fingerprint(__file__) + text
        if (rows := cache.get(*slot)) is None:
            rows = [[x.text, [*x.binds], [*x.local], [*x.foreign]] for x in self._parse(text)]
            cache.put(*slot, rows)
        self.statements = [
            Statement(code, frozenset(binds), frozenset(local), frozenset(map(tuple, foreign)))
            for code, binds, local, foreign in rows
        ]

    def _parse(self, text: str) -> list[Statement]:
        self._lines = text.split("\n")
        self._aliases = {alias: name for name, alias in re.findall(r"\b(\w+) as (\w+)", text)}
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                body = ast.parse(text).body
            return [item for node in body for item in self._statements(node)]
        except (SyntaxError, ValueError, RecursionError, MemoryError):  # perhaps only newer than this Python
            everything = frozenset((module, EVERYTHING) for module in re.findall(r"(\w+) import\b", text))
            return [Statement(text, words(text), frozenset(), everything)]

    def _imports(self, node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Reference]]:
        for alias in node.names:
            name = alias.asname or alias.name.partition(".")[0]
            if isinstance(node, ast.ImportFrom):
                yield name, ((node.module or self._package).rpartition(".")[2], alias.name)
            else:
                yield name, (alias.name, "")

    def _statements(self, node: ast.stmt) -> Iterator[Statement]:
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = "." * getattr(node, "level", 0) + (getattr(node, "module", "") or "")
            for name, source in self._imports(node):
                yield Statement(origin, frozenset({name}), frozenset(), frozenset({source}))
            return
        binds = _binds(node)
        if "__all__" in binds or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            return
        local, foreign = set(), set[Reference]()
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                local.add(part.id)
            elif isinstance(part, ast.Import | ast.ImportFrom):
                for name, source in self._imports(part):
                    local.add(name)
                    foreign.add(source)
            elif isinstance(part, ast.Attribute):
                if owner := getattr(part.value, "id", "") or getattr(part.value, "attr", ""):
                    foreign.add((self._aliases.get(owner, owner), part.attr))
            elif (
                isinstance(part, ast.Constant)
                and isinstance(part.value, str)
                and EVERYTHING not in part.value
            ):
                foreign.add(("", part.value.rstrip("/").rpartition("/")[2]))
        first = min(item.lineno for item in [node, *getattr(node, "decorator_list", ())])
        text = "\n".join(self._lines[first - 1 : node.end_lineno])
        yield Statement(text, binds, frozenset(local), frozenset(foreign))

    def altered_by_edits(self, before: Outline) -> set[str]:
        old, new = before.statements, self.statements
        common = set(old) & set(new)
        reordered = [x for x in old if x in common] != [x for x in new if x in common]
        # The order matters only where a name is bound twice, or altered after it was bound.
        twice = [x for x in new if reordered and sum(x.binds == y.binds or not y.binds for y in new) > 1]
        return self._spread(set(), [*(x for x in old + new if x not in common), *twice])

    def altered_by(self, changes: dict[str, set[str]]) -> set[str]:
        """The names here that may differ once those names of those modules do."""
        names: set[str] = set()
        touched = []
        for item in self.statements:
            for module, name in item.foreign:
                if module not in changes:
                    continue
                if item.binds == {EVERYTHING}:
                    names |= changes[module]
                elif name in changes[module] or name == EVERYTHING or EVERYTHING in changes[module]:
                    touched.append(item)
        return self._spread(names, touched)

    def _spread(self, names: set[str], touched: list[Statement]) -> set[str]:
        while all(item.binds for item in touched):
            names.update(*(item.binds for item in touched))
            touched = [x for x in self.statements if x.local & names and not (x.binds and x.binds <= names)]
            if not touched:
                return names
        return names.union(*(item.binds or item.local for item in [*self.statements, *touched]))


def _binds(node: ast.stmt) -> frozenset[str]:
    if isinstance(node, _DEFINITIONS):
        return frozenset({node.name})
    single = isinstance(node, ast.AnnAssign | ast.AugAssign)
    targets = [getattr(node, "target", None)] if single else getattr(node, "targets", [])
    names = [target.id for target in targets if isinstance(target, ast.Name)]
    return frozenset(names if len(names) == len(targets) else ())
