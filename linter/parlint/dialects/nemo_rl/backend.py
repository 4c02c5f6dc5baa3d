"""A file that turns both backends on may leave the choice to the team's own launcher."""

from __future__ import annotations

import os

from parlint.core.tree import Tree
from parlint.core.values import Unknown
from parlint.load.yaml.reading import Reading

_DTENSOR = "policy.dtensor_cfg.enabled"
_SWITCHES = (_DTENSOR, "policy.megatron_cfg.enabled")
_TEST_FOLDERS = {"test", "tests"}


def leave_to_launcher(reading: Reading) -> None:
    """Make the other backend unknown, if a Python program of the repository writes both overrides."""
    tree, path = reading.workspace.tree, reading.source.path
    if reading.launched or not all((node := reading.own.find(x)) and node.content is True for x in _SWITCHES):
        return
    if not (top := tree.top(os.path.dirname(path))) or not (switch := reading.value(_DTENSOR)):
        return
    if name := reading.workspace.remember(("chooses the backend", top), lambda: _chooser(tree, top)):
        reading.override(_DTENSOR, switch._replace(data=Unknown(f"{name} chooses the backend")))


def _chooser(tree: Tree, top: str) -> str | None:
    for file in tree.files(top):
        name = os.path.relpath(file, top).replace(os.sep, "/")
        is_program = name.endswith(".py") and _TEST_FOLDERS.isdisjoint(name.split("/"))
        if is_program and all(f"{key}=" in tree.text(file) for key in _SWITCHES):
            return name
    return None
