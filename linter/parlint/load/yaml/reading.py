"""One composed file, as every dialect reads it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping

from parlint.core.source import Source
from parlint.core.span import Edit, Span
from parlint.core.values import Data, Origin, Unknown, Value
from parlint.load.workspace import Workspace
from parlint.load.yaml.inherit import Family
from parlint.recipe import keys
from parlint.recipe.recipe import Draft, Editor
from parlint.yaml.config import Config
from parlint.yaml.edit import set_value
from parlint.yaml.nodes import Node, as_node, put


class Reading:
    def __init__(self, source: Source, own: Node, family: Family, workspace: Workspace, span: Span) -> None:
        self.source = source
        self.own = own
        """The file alone, without its parents."""
        self.workspace = workspace
        self.span = span
        """The top of the file, or the command that launches it."""
        self.config = Config(family.root)
        self.orphan = bool(family.missing)
        """A parent was not found, so a key that is absent may be set after all."""

    @property
    def launched(self) -> bool:
        return self.span.path != self.source.path

    def name(self, path: str) -> str:
        return os.path.relpath(path, os.path.dirname(self.span.path)).replace(os.sep, "/")

    def override(self, key: str, value: Value) -> None:
        """Apply one `key=value` of a command line, as Hydra does: `+` adds a key and `~` removes one."""
        node = None if key.startswith("~") else as_node(value.data, value.span or self.span)
        self.config = self.config.over(put(self.config.root, key.lstrip("+~").split("."), node))

    def apply_set(self, spellings: Mapping[str, str]) -> None:
        """Put `--set` values into the tree, so that the interpolations of them follow."""
        for key, data in self.workspace.options.overrides:
            if node := self.config.root.find(name := spellings.get(key, key)):
                self.override(name, Value(data, span=node.span))

    def wrote(self, node: Node) -> bool:
        """Whether a node is the config's own, and not a parent's."""
        return node.span.path == self.span.path

    def place(self, node: Node, data: Data | Unknown, spelling: str = "") -> Value:
        return Value(data, Origin.WRITTEN if self.wrote(node) else Origin.INHERITED, node.span, spelling)

    def value(self, *names: str) -> Value | None:
        """The value of the first of these keys that is present."""
        for name in names:
            if node := self.config.node(name):
                return self.place(node, self.config.get(name), name)
        return None

    def count(self, *names: str) -> Value | None:
        """A number of nodes or GPUs. Launchers take these quoted too; anything else is left to them."""
        if (value := self.value(*names)) is None or value.data is None:
            return None
        data = value.data
        if isinstance(data, str) and data.isdecimal() and len(data) < 10:
            data = int(data)
        if not isinstance(data, Unknown) and (type(data) is not int or data < 1):
            data = Unknown(f"{value.spelling} is {data}")
        return value._replace(data=data)

    def copy(self, draft: Draft, spellings: Mapping[str, str]) -> None:
        """Set every setting whose key, as this dialect spells it, is present."""
        for key, name in spellings.items():
            if value := self.value(name):
                draft.settings[key] = value

    def set_cluster(self, draft: Draft, nodes: Value | None, gpus_per_node: Value | None) -> None:
        for key, value in ((keys.NODES, nodes), (keys.GPUS_PER_NODE, gpus_per_node)):
            if value:
                draft.settings[key] = value

    def editor(self, spell: Callable[[str], str | None]) -> Editor | None:
        """`spell` gives the key that takes a setting's value as it is, if there is one."""

        def edit(key: str, data: Data) -> Edit | None:
            name = spell(key)
            return set_value(self.source, self.own, name.split("."), data) if name else None

        return None if self.launched else edit
