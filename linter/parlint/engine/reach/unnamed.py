"""Files that configs rest on without naming them: what pins a release, and what declares flags."""

from __future__ import annotations

import re
from collections.abc import Sequence

from parlint.core.tree import Tree, inside
from parlint.load.loader import Loader
from parlint.load.pins import pinned_folder, what_it_pins

_DECLARED = re.compile(r"""["']--([\w-]+)["']|^    (\w+): """, re.M)


def repinned(changed: Sequence[str], files: Sequence[str], old: Tree | None, new: Tree) -> set[str]:
    """Those of `files` that may run on another release or fork now."""
    found: set[str] = set()
    for path in changed:
        folder = pinned_folder(path, new)
        if folder and what_it_pins(path, new) != (old and what_it_pins(path, old)):
            found.update(file for file in files if inside(file, folder))
    return found


def changed_flags(changed: Sequence[str], old: Tree | None, new: Loader) -> set[str]:
    """The flags that a framework's source has gained or lost, without their first dashes."""
    endings = tuple(name for dialect in new.setup.dialects for name in dialect.shell.flag_files)
    flags: set[str] = set()
    for path in (path for path in changed if path.endswith(endings)):
        flags |= _flags(new.tree.text(path)) ^ _flags(old.text(path) if old else "")
    return flags


def _flags(text: str) -> set[str]:
    return {flag or field.replace("_", "-") for flag, field in _DECLARED.findall(text)}
