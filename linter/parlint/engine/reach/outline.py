"""Which top-level names of a Python file rest on which, to follow a change without evaluating anything.

It may find too much, never too little: whoever holds a module as a value rests on all that is in it.
"""

from __future__ import annotations

import ast
import os
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from parlint.core.cache import Cache, code_fingerprint
from parlint.engine.reach.imports import EVERYTHING, Changes, Reference, absolute, imported, quoted

_NO_CACHE = Cache(None)
_LOOKUPS = frozenset({"globals", "locals", "vars"})
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_NOT_RUN = frozenset({"ctx", "annotation", "returns"})
_AS_SCRIPT = "__name__ == '__main__'"


class Statement(NamedTuple):
    text: str
    binds: frozenset[str]
    """Nothing if it may alter any name of its file."""
    local: frozenset[str] = frozenset()
    foreign: frozenset[Reference] = frozenset()
    files: frozenset[str] = frozenset()
    """The last part of each of its strings, which may be the name of a file or the end of one."""
    is_import: bool = False


class Outline:
    def __init__(self, path: str, text: str, cache: Cache = _NO_CACHE) -> None:
        slot = f"outline {path}", code_fingerprint(os.path.dirname(__file__)) + text
        if (rows := cache.get(*slot)) is None:
            rows = [[x.text, *map(list, x[1:-1]), x.is_import] for x in _statements_of(path, text)]
            cache.put(*slot, rows)
        self.statements = [
            Statement(code, frozenset(binds), frozenset(local), _tuples(foreign), frozenset(files), is_import)
            for code, binds, local, foreign, files, is_import in rows
        ]

    def altered_by_edits(self, before: Outline) -> set[str]:
        old, new = before.statements, self.statements
        common = set(old) & set(new)
        reordered = [x for x in old if x in common] != [x for x in new if x in common]
        # The order matters only where a name is bound twice, or altered after it was bound.
        twice = [x for x in new if reordered and sum(x.binds == y.binds or not y.binds for y in new) > 1]
        return self._spread(set(), [*(x for x in old + new if x not in common), *twice])

    def naming(self, files: set[str]) -> set[str]:
        """The names here that may differ once a file of one of those names does."""
        return self._spread(set(), [x for x in self.statements if not files.isdisjoint(x.files)])

    def altered_by(self, changes: Changes) -> set[str]:
        """The names here that may differ once those of other modules do."""
        touched = [x for x in self.statements if changes.touch(x.foreign)]
        stars = [x for x in touched if x.is_import and x.binds == {EVERYTHING}]
        starred = {name for x in stars for module in x.foreign for name in changes.names_in(module)}
        # An imported name is passed on to other files. In this one, each use says which part it needs.
        passed_on = {name for x in touched if x.is_import and x not in stars for name in x.binds}
        users = [x for x in self.statements if passed_on and EVERYTHING in x.local]
        return passed_on | self._spread(starred, [*(x for x in touched if not x.is_import), *users])

    def _spread(self, names: set[str], touched: list[Statement]) -> set[str]:
        while all(item.binds for item in touched):
            names.update(*(item.binds for item in touched))
            used = names | {EVERYTHING} if names else names
            touched = [x for x in self.statements if x.local & used and not (x.binds and x.binds <= names)]
            if not touched:
                return names
        return names.union(*(item.binds or item.local for item in [*self.statements, *touched]))


def _tuples(lists: list[list[str]]) -> frozenset[Reference]:
    return frozenset(map(tuple, lists))


def _statements_of(path: str, text: str) -> list[Statement]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            body = ast.parse(text).body
        return _File(path, text, body).statements()
    except (SyntaxError, ValueError, RecursionError, MemoryError):  # perhaps only newer than this Python
        return [Statement(text, frozenset(re.findall(r"\w+", text)), foreign=frozenset(imported(path, text)))]


class _Uses:
    """What one statement names. Annotations are left out, as parlint never evaluates them."""

    def __init__(self, statement: ast.stmt) -> None:
        self.names: set[Reference] = set()
        """Each variable, with the attributes that are read from it."""
        self.strings: list[str] = []
        self.imports: list[ast.Import | ast.ImportFrom] = []
        pending: list[object] = [statement]
        for node in pending:
            attributes: Reference = ()
            while type(node) is ast.Attribute:
                attributes = (node.attr, *attributes)
                node = node.value
            if type(node) is ast.Name:
                self.names.add((node.id, *attributes))
            elif type(node) is ast.Constant:
                if type(node.value) is str:
                    self.strings.append(node.value)
            elif type(node) is list:
                pending += node
            elif isinstance(node, _IMPORTS):
                self.imports.append(node)
            elif isinstance(node, ast.AST):
                pending += [getattr(node, name) for name in node._fields if name not in _NOT_RUN]


class _File:
    def __init__(self, path: str, text: str, body: list[ast.stmt]) -> None:
        self._path = path
        self._lines = text.split("\n")
        self._imports_by_name = "import_module" in text
        self._uses = {node: _Uses(node) for node in body}
        self._defined = {node.name for node in body if isinstance(node, _DEFINITIONS)}
        self._meanings: dict[str, set[Reference]] = {}
        """What each name that is imported, anywhere in the file, stands for."""
        for node in (node for uses in self._uses.values() for node in uses.imports):
            for name, meaning, _ in self._bindings(node):
                self._meanings.setdefault(name, set()).add(meaning)

    def statements(self) -> list[Statement]:
        return [item for node in self._uses for item in self._statements(node)]

    def _bindings(self, node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Reference, Reference]]:
        """Each name that an import binds, what it stands for, and what is imported for it."""
        for alias in node.names:
            whole = tuple(alias.name.split("."))
            if isinstance(node, ast.ImportFrom):
                module = absolute("." * node.level + (node.module or ""), self._path)
                whole = module if alias.name == EVERYTHING else module + whole
                yield alias.asname or alias.name, whole, whole
            else:
                yield alias.asname or whole[0], whole if alias.asname else whole[:1], whole

    def _statements(self, node: ast.stmt) -> Iterator[Statement]:
        if isinstance(node, _IMPORTS):
            for name, _, whole in self._bindings(node):
                yield Statement("", frozenset({name}), foreign=frozenset({whole}), is_import=True)
        elif isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign) and _binds(node) == {"__all__"}:
            for name in self._uses[node].strings:  # it decides which names a star brings in
                yield Statement("__all__", frozenset({name}))
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            yield self._statement(node, self._uses[node])

    def _statement(self, node: ast.stmt, uses: _Uses) -> Statement:
        first = min(item.lineno for item in [node, *getattr(node, "decorator_list", ())])
        text = "\n".join(self._lines[first - 1 : node.end_lineno])
        local = {EVERYTHING if name in _LOOKUPS else name for name, *_ in uses.names}
        foreign = {meaning + use[1:] for use in uses.names for meaning in self._meanings.get(use[0], ())}
        foreign.update(whole for one in uses.imports for _, _, whole in self._bindings(one))
        if self._imports_by_name:
            foreign |= quoted(text)
        files = frozenset(string.rstrip("/").rpartition("/")[2] for string in uses.strings)
        return Statement(text, frozenset(self._altered(node)), frozenset(local), frozenset(foreign), files)

    def _altered(self, node: ast.stmt) -> set[str]:
        """The names that importing the file lets a statement alter. None if it may be any."""
        if isinstance(node, ast.If) and not node.orelse and ast.unparse(node.test) == _AS_SCRIPT:
            return {"__main__"}
        if isinstance(node, _DEFINITIONS):
            called = [getattr(decorator, "func", decorator) for decorator in node.decorator_list]
        else:
            called = [part.func for part in ast.walk(node) if isinstance(part, ast.Call)]
        runs_own_code = any(isinstance(one, ast.Name) and one.id in self._defined for one in called)
        return set() if runs_own_code else _binds(node)


def _binds(node: ast.AST) -> set[str]:
    """None unless binding names is all that it does."""
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, _IMPORTS):
        return {alias.asname or alias.name.partition(".")[0] for alias in node.names}
    if isinstance(node, ast.If | ast.Try | ast.ExceptHandler):
        blocks = (getattr(node, name, ()) for name in ("body", "handlers", "orelse", "finalbody"))
        inner = [_binds(part) for block in blocks for part in block if not isinstance(part, ast.Pass)]
        return set[str]().union(*inner) if all(inner) else set()
    single = isinstance(node, ast.AnnAssign | ast.AugAssign)
    targets = [getattr(node, "target", None)] if single else getattr(node, "targets", [])
    names = [target.id for target in targets if isinstance(target, ast.Name)]
    return set(names if len(names) == len(targets) else ())
