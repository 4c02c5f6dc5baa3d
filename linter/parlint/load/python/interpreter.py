"""One interpreter for all the files that see the same frameworks, so that each import is read once."""

from __future__ import annotations

import os

from parlint.core.tree import ancestors, inside
from parlint.languages.python.invocation import Invocation
from parlint.languages.python.machine import Machine
from parlint.languages.python.values import Module
from parlint.load.python.frameworks import Frameworks
from parlint.load.python.packages import BRIDGE, NEMO
from parlint.load.python.settings import ClassDefaults
from parlint.load.workspace import Workspace


class Interpreter:
    def __init__(self, workspace: Workspace, host: Frameworks, invocation: Invocation | None = None) -> None:
        self.workspace = workspace
        self.host = host
        self.machine = Machine(workspace.tree, workspace.cache, host, invocation)
        self.class_defaults = ClassDefaults(self.machine, host)

    def module(self, path: str) -> Module:
        root = next(
            (root for package, root in self.host.sources.items() if _holds(root, package, path)), None
        )
        relative = os.path.relpath(path, root) if root else os.path.basename(path)
        name = os.path.splitext(relative)[0].replace(os.sep, ".").removesuffix(".__init__")
        return self.machine.importer.at(path, name)

    def provenance(self, package: str) -> str:
        """Where the recipes of a framework are read from."""
        if root := self.host.sources.get(package):
            return f"the source in {os.path.join(os.path.basename(root), *package.split('.'))}"
        return self.host.tables[package].title


def _holds(root: str, package: str, path: str) -> bool:
    return inside(path, os.path.join(root, *package.split(".")))


def _nemo_root(workspace: Workspace, path: str) -> str | None:
    marker = os.path.join(NEMO, "collections", "llm", "__init__.py")
    return next((top for top in ancestors(path) if workspace.tree.is_file(os.path.join(top, marker))), None)


def interpreter_for(workspace: Workspace, path: str, model: tuple[str, str] | None = None) -> Interpreter:
    """The interpreter for a file. `model` is a model and folder that the user named."""
    nemo = workspace.remember(("nemo-root", os.path.dirname(path)), lambda: _nemo_root(workspace, path))
    found = {BRIDGE: workspace.bridge_root(path), NEMO: nemo}
    sources = {package: root for package, root in found.items() if root}
    release = workspace.release(path)
    held: list[Interpreter] = workspace.remember(("python", *found.values(), release, model), list)
    # What one module did to another's objects on import must not reach the files that never import it.
    if not held or held[0].machine.heap.patched:
        held[:] = [Interpreter(workspace, Frameworks(workspace, release, sources, model))]
    return held[0]
