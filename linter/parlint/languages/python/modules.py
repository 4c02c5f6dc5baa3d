"""Imports. A module runs when one of its names is used, or at once if it may change something else."""

from __future__ import annotations

import os
import re
import sys
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from parlint.core.cache import Cache
from parlint.core.errors import InputError
from parlint.core.values import Unknown
from parlint.languages.python.library import standard
from parlint.languages.python.nodes import Node
from parlint.languages.python.operators import shallow
from parlint.languages.python.syntax import method_body, statements
from parlint.languages.python.values import MISSING, External, Lazy, Module, Native, Scope, either

if TYPE_CHECKING:
    from parlint.languages.python.machine import Machine

_PACKAGE = "__init__.py"
_EFFECTS = re.compile(
    r"^(?:@(?!dataclass)|(?:for|with) |if (?!__name__|TYPE_CHECKING)|\w+\.[\w.]+ *=|[\w.]+[(\[]"
    r"|from \.+ import|\w+ = \w*regist|class \w+\(.*(?:Recipe|Regist|metaclass))",
    re.M,
)
"""A line at the top level that does more than bind a name, such as filling a registry."""
_DEEPEST_EFFECT = 4
"""How many imports deep a module is still run for its effects alone."""


@lru_cache(maxsize=256)
def _may_have_effects(text: str) -> bool:
    only_imports = "import " in text and "def " not in text
    return only_imports or bool(_EFFECTS.search(text))


class Importer:
    def __init__(self, machine: Machine, cache: Cache) -> None:
        self._machine = machine
        self._tree = machine.tree
        self._cache = cache
        self._modules: dict[str, tuple[Module, Lazy]] = {}
        self._running: set[str] = set()
        self._scopes: dict[str, Scope] = {}
        self._search_first: list[str] = []
        self._search_last: list[str] = []
        self._asking: set[tuple[str, str]] = set()

    def syntax(self, path: str, is_library: bool = False) -> list[Node]:
        return statements(self._tree.source(path), self._cache, bool(self._tree.revision), is_library)

    def method_body(self, unparsed: Node, module: Module) -> list[Node]:
        return method_body(unparsed, module.path, self._cache, bool(self._tree.revision))

    def at(self, path: str, name: str) -> Module:
        """The module in a file, not yet run."""
        if path not in self._modules:
            module = Module(name, path)
            self._modules[path] = module, Lazy(lambda: self._machine.lasting(lambda: self._run(module)))
        return self._modules[path][0]

    def _run(self, module: Module) -> Unknown | None:
        is_library = self._machine.host.trusts(module.name)
        try:
            body = self.syntax(module.path, is_library) if self._tree.is_file(module.path) else []
        except InputError as error:
            return Unknown(f"{os.path.basename(module.path)} cannot be read: {error}")
        self._running.add(module.path)
        try:
            self.execute(module, body)
        finally:
            self._running.discard(module.path)
        return None

    def execute(self, module: Module, body: list[Node]) -> None:
        module.scope.cells = {"__name__": module.name, "__file__": module.path}
        module.stars = []
        self._machine.heap.adopt(module.scope.cells)
        own = not self._machine.host.trusts(module.name)
        if own:
            self._scopes[module.name] = module.scope
        self._machine.run(body, module.scope)
        if own:
            module.as_imported = dict(module.scope.cells)

    def run(self, module: Module) -> Unknown | None:
        """Run a module if it has not begun to. Returns why it cannot be, if so."""
        if module.path in self._running or module.name == "__main__":
            return None
        failure = self._machine.force(self._modules[module.path][1])
        return failure if isinstance(failure, Unknown) else None

    def scopes(self) -> list[Scope]:
        """The variables of every module that has run, but for trusted libraries."""
        return list(self._scopes.values())

    def search_also(self, folder: str, first: bool) -> None:
        self._machine.heap.patched = True
        if first:
            self._search_first.insert(0, folder)
        else:
            self._search_last.append(folder)

    def binding(self, name: str, attribute: str | None, importer: Module) -> Any:
        """What an import statement binds: a Lazy, unless its value has to be taken now."""
        host = self._machine.host
        if host.trusts(importer.name) or host.trusts(name):
            return Lazy(lambda: self._imported(self.module(name, importer), attribute))
        found = self.module(name, importer)
        if isinstance(found, External):
            if name.partition(".")[0] not in sys.stdlib_module_names:
                self._machine.may_raise()
            return Lazy(lambda: self._imported(found, attribute))
        parents = [name[: dot.start()] for dot in re.finditer(r"(?<=\w)\.", name)]
        inside = [f"{name}.{attribute}" if name.strip(".") else name + attribute] if attribute else []
        for dotted in (*parents, name, *inside):
            self._run_for_effects(self.module(dotted, importer))
        if found.as_imported is not None:
            return self._imported(found, attribute)
        return Lazy(lambda: self._imported(found, attribute, as_imported=True))

    def _imported(self, module: Module | External, attribute: str | None, as_imported: bool = False) -> Any:
        value = self.member(module, attribute) if attribute else module
        if as_imported and isinstance(module, Module) and attribute and module.as_imported:
            return self._machine.force(module.as_imported.get(attribute, value))
        return value

    def _run_for_effects(self, module: Module | External) -> None:
        if isinstance(module, External) or len(self._running) >= _DEEPEST_EFFECT:
            return
        if module.path.endswith(_PACKAGE) or _may_have_effects(self._tree.text(module.path)):
            self.run(module)

    def import_all(self, name: str, importer: Module) -> None:
        """`from name import *`. It replaces the variables that it has too."""
        m, cells = self._machine, importer.scope.cells
        importer.stars.append(name)
        if (
            m.host.trusts(importer.name)
            or m.host.trusts(name)
            or name.split(".")[0] in sys.stdlib_module_names
        ):
            return
        origin = self.module(name, importer)
        self._run_for_effects(origin)
        for variable, old in list(cells.items()):
            if variable.startswith("__") or type(old) is Lazy:
                continue
            if isinstance(origin, External):
                m.heap.write(cells, variable, either(f"{name} may replace it ({m.where()})", [old]))
            elif (value := self._own(origin, variable)) is not MISSING and self._exports(origin, variable):
                m.heap.write(cells, variable, value)

    def _under(self, folder: str, dotted: str, name: str) -> Module | None:
        stem = os.path.join(folder, *dotted.split(".")) if dotted else folder
        package = os.path.join(stem, _PACKAGE)
        if dotted and not self._tree.is_file(package) and self._tree.is_file(stem + ".py"):
            return self.at(stem + ".py", name)
        return self.at(package, name) if self._tree.is_folder(stem) else None

    def module(self, name: str, importer: Module) -> Module | External:
        host = self._machine.host
        dotted = name.lstrip(".")
        if dots := len(name) - len(dotted):
            folder, package = importer.path, importer.name
            if importer.path.endswith(_PACKAGE):
                package += ".x"
            for _ in range(dots):
                folder, package = os.path.dirname(folder), package.rpartition(".")[0]
            name, roots = f"{package}.{dotted}".strip("."), [folder]
        else:
            roots = host.roots(name, importer.path)
            if roots and not host.trusts(name):
                roots = [*self._search_first, *roots, *self._search_last]
        found = (self._under(root, dotted, name) for root in roots if host.reads(name))
        return next(filter(None, found), None) or External(name)

    def find(self, name: str, roots: list[str]) -> Module | None:
        return next(filter(None, (self._under(root, name, name) for root in roots)), None)

    def external(self, name: str) -> Any:
        if invocation := self._machine.invocation:
            if name == "argparse.ArgumentParser":
                from parlint.languages.python.argument_parser import new_parser

                return Native(name, new_parser)
            if (value := invocation.value(name)) is not MISSING:
                return value
        if (value := self._machine.host.replace(name)) is MISSING and (value := standard(name)) is MISSING:
            return self._machine.host.external(self._machine, name)
        return value

    def member(self, module: Module | External, name: str) -> Any:
        """What `from module import name` gives."""
        qualified = f"{module.name}.{name}"
        if isinstance(module, External) or self._machine.host.replace(qualified) is not MISSING:
            return self.external(qualified)
        if (value := self._own(module, name)) is not MISSING:
            return value
        if module.path.endswith(_PACKAGE):
            found = self.module(f".{name}", module)
            if isinstance(found, External) and not self._tree.is_file(module.path):
                found = self.module(qualified, module)  # a namespace package goes on elsewhere
            return self.external(qualified) if isinstance(found, External) else found
        return External(qualified)

    def _own(self, module: Module, name: str) -> Any:
        if (module.path, name) in self._asking or not self._may_bind(module, name):
            return MISSING
        if (failure := self.run(module)) is not None:
            return failure
        self._asking.add((module.path, name))
        try:
            value = module.scope.cells.get(name, MISSING)
            return self.starred(module, name) if value is MISSING else self._machine.force(value)
        finally:
            self._asking.discard((module.path, name))

    def _may_bind(self, module: Module, name: str) -> bool:
        """A glance at the text, which saves parsing the packages that a name is not in."""
        try:
            text = self._tree.source(module.path).text
        except InputError:
            return self._tree.is_file(module.path)
        return name in text or "import *" in text or name in module.scope.cells

    def starred(self, module: Module, name: str) -> Any:
        """A name from one of the module's `import *` lines, or MISSING."""
        for star in reversed(module.stars):
            origin = self.module(star, module)
            if isinstance(origin, External):
                if not isinstance(value := self.member(origin, name), External):
                    return value
            elif (value := self._own(origin, name)) is not MISSING and self._exports(origin, name):
                return value
        return MISSING

    def _exports(self, module: Module, name: str) -> bool:
        listed = shallow(module.scope.cells.get("__all__"))
        if isinstance(listed, list | tuple):
            return name in listed
        return listed is not None or not name.startswith("_")
