"""Deciding whether a command starts such a launcher, which most do not."""

from __future__ import annotations

from contextlib import suppress

from parlint.core.errors import InputError
from parlint.load.python.prefilter import builds_on_framework
from parlint.load.readers import is_known_launcher
from parlint.load.shell.launch import Launch
from parlint.recipe.recipe import Draft


def read(launch: Launch) -> list[Draft] | None:
    if (
        not launch.entry_path
        or not launch.entry_text
        or is_known_launcher(launch.name, launch.workspace.dialects)
    ):
        return None
    source = launch.workspace.tree.source(launch.entry_path)
    if not launch.name.endswith(".py") or not builds_on_framework(source, launch.workspace):
        return None

    from parlint.dialects.own_launcher.follow import follow

    with suppress(InputError):  # it is reported when the launcher itself is checked
        return follow(launch, source) or None
    return None
