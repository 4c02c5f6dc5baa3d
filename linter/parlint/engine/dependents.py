"""Narrowing a repository down to the files that might build on some others."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from parlint.core.errors import InputError
from parlint.load.files import reader_name
from parlint.load.options import RECIPE
from parlint.load.targets import Target


def _stem(path: str) -> str:
    """The word by which another file names this one."""
    stem = os.path.splitext(os.path.basename(path))[0]
    return os.path.basename(os.path.dirname(path)) if stem == "__init__" else stem


def _text(target: Target) -> str:
    try:
        return target.loader.tree.source(target.path).text
    except InputError:
        return ""


def possible_dependents(paths: Sequence[str], files: Sequence[Target]) -> list[Target]:
    """The files that name one of `paths`, directly or through others. Loading them tells which really
    depend on it; this only spares loading the rest."""
    left = {target: _text(target) for target in files if target.path not in paths}
    found = [target for target in left if target.loader.project(target.path).path in paths]
    for target in found:
        del left[target]
    fresh = list(paths)
    while fresh:
        named = re.compile("|".join(sorted({re.escape(_stem(path)) for path in fresh})))
        python = any(reader_name(path) == "python" for path in fresh)
        hits = [
            target
            for target, text in left.items()
            if (_reached(target, text, named, python) if text else False)
        ]
        found += hits
        fresh = [target.path for target in hits]
        for target in hits:
            del left[target]
    return sorted(found, key=lambda target: target.path)


def _reached(target: Target, text: str, named: re.Pattern[str], python: bool) -> bool:
    reader = reader_name(target.path)
    if reader == "python":  # it imports other Python, or reads a model's config.json
        return (python or "config" in named.pattern) and bool(named.search(text))
    if reader == "shell" and "$" in text:  # it may put a name together from variables
        return True
    # A recipe is named by its function, not its file, and the settings may name a base or a model too.
    settings = target.loader.project(target.path).options.project(target.path)
    from_settings = any(RECIPE in layer.values or "model_id" in layer.values for layer in settings)
    return from_settings or (python and "recipe" in text) or bool(named.search(text))
