"""A config as it reads once a candidate's settings are in its file."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from copy import copy
from typing import TypeAlias

from parlint.core.values import Data
from parlint.load.files import load_file, reader_name
from parlint.load.loader import Loader
from parlint.recipe import keys
from parlint.recipe.recipe import Recipe

Reread: TypeAlias = Callable[[Mapping[str, Data]], Recipe]


def rereader(recipe: Recipe, loader: Loader | None) -> Reread:
    """Reading again redoes the file's interpolations, and what its front end derives or refuses."""
    if loader is None or not os.path.isabs(recipe.path) or reader_name(recipe.path) == "python":
        return recipe.with_values  # new values come after a Python recipe has run
    shared = loader.workspace(recipe.path)
    context = {key: recipe.settings[key] for key in keys.CONTEXT if key in recipe.settings}

    def reread(values: Mapping[str, Data]) -> Recipe:
        workspace = copy(shared)  # it keeps the files that are already parsed
        workspace.options = shared.options._replace(overrides=(*shared.options.overrides, *values.items()))
        found = load_file(recipe.path, workspace, recipe.name)[0]
        return found._replace(settings={**found.settings, **context}).with_values(values)

    return reread
