"""YAML files and scripts, which build on what they name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from parlint.core.tree import Tree
from parlint.engine.reach.imports import parts_of
from parlint.load.files import reader_name
from parlint.load.loader import Loader
from parlint.load.options import RECIPE
from parlint.load.python.packages import RECIPE_ENDINGS, RECIPE_PACKAGES
from parlint.recipe import keys

_COMMENT = re.compile(r"^[ \t]*#(?!.*parlint:).*", re.M)
_INCLUDE = re.compile(r"(?:\bsource|\bcat|(?<!\S)\.|\$\(<)[ \t]+([^\n;|&<>#]+)")
_PATH_END = re.compile(r"(?<![\w${.-])/?((?:[\w.-]+/)*[\w.-]+)[\"')]*(?=\s|$)")
_AFTER_VARIABLE = re.compile(r"(?:\$\w|[})`])[^\s/]{0,100}(\.[A-Za-z]+)\b")
_NAMED_RECIPE = re.compile(r"(?:recipe|_target_)\w*[^\w/]+([\w./:]+)", re.I)


def file_names(paths: Iterable[str]) -> set[str]:
    """What other files may call these. A model goes by its folder too."""
    pairs = [os.path.split(path) for path in paths]
    return {name for _, name in pairs} | {os.path.basename(x) for x, name in pairs if name == "config.json"}


def yaml_stems(paths: Iterable[str]) -> set[str]:
    return {os.path.splitext(os.path.basename(path))[0] for path in paths if reader_name(path) == "yaml"}


def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def _pieces(name: str) -> tuple[str, ...]:
    """The runs of letters. A script can work out the numbers between them."""
    return tuple(re.findall(r"[a-z]+", name.lower()))


def _with_includes(tree: Tree, script: str) -> str:
    """A script's text, with that of each file which it may source or read in, and so on."""
    folders = tree.up_to_top(script)
    paths, texts = [script], []
    for path in paths:
        texts.append(_COMMENT.sub("", tree.text(path)))
        names = {name for line in _INCLUDE.findall(texts[-1]) for name in _PATH_END.findall(line)}
        places = {
            tree.resolve(folder, name) for name in names for folder in [os.path.dirname(path), *folders]
        }
        paths += sorted(place for place in places if place not in paths and tree.is_file(place))
    return "\n".join(texts)


class Built(NamedTuple):
    """What a script must hold to build a name from variables."""

    pieces: tuple[str, ...]
    extension: str = ""
    """It must follow a variable, in the last part of a path."""


class Clues(NamedTuple):
    """What a YAML file or a script could call the things that changed."""

    names: set[str]
    """Of Python modules, and in them."""
    recipes: set[str]
    """The names of several parts, which are telling wherever they stand."""
    texts: set[str]
    """The names of files, and flags."""
    stems: set[str]
    """Hydra names a file by its stem."""
    built: set[Built]


def clues_of(changes: dict[str, set[str]], paths: set[str], flags: set[str]) -> Clues:
    """`changes` has the names that changed in each Python file."""
    names = set[str]().union(*changes.values())
    recipes = {name for name in names if name.strip("_").count("_") > 1}
    names.update(parts_of(path)[-1] for path in changes)
    files = file_names(paths)
    # A launcher may add most of a recipe's name, but not the model family at its start.
    families = {
        Built(_pieces(name)[:1])
        for path, changed in changes.items()
        if not set(parts_of(path)).isdisjoint(RECIPE_PACKAGES)
        for name in changed & recipes
        if name.endswith(RECIPE_ENDINGS) and not name.startswith("_")
    }
    return Clues(names, recipes, files | flags, yaml_stems(paths), families | set(map(_built, files)))


def _built(file: str) -> Built:
    stem, extension = os.path.splitext(file)
    goes_by_stem = reader_name(file) == "yaml" and _pieces(stem)
    return Built(_pieces(stem), "" if goes_by_stem or not extension[1:].isalpha() else extension)


class Mentions:
    """Those of one file, in its text or through its context."""

    def __init__(self, loader: Loader, path: str) -> None:
        layers = [loader.setup.options.flags, *loader.project(path).options.project(path)]
        context = (
            str(x.values[key].data) for x in layers for key in (RECIPE, keys.MODEL_ID) if key in x.values
        )
        self._path = path
        self._is_script = reader_name(path) == "shell"
        text = (
            _with_includes(loader.tree, path) if self._is_script else _COMMENT.sub("", loader.tree.text(path))
        )
        self._text = " ".join([text, *(f"recipe={value}" for value in context)])
        self._named = _words(" ".join(_NAMED_RECIPE.findall(self._text)))
        self._globs = tuple(re.findall(r"\*[\w-]*(\.ya?ml|\.sh)\b", self._text))

    @cached_property
    def _words(self) -> frozenset[str]:
        return _words(self._text)

    @cached_property
    def _material(self) -> str:
        """What a script can build a name from, its own path included."""
        return " ".join(set(_pieces(f"{self._path} {self._text}")))

    @cached_property
    def _extensions(self) -> set[str]:
        return {"", *_AFTER_VARIABLE.findall(self._text)}

    def _can_build(self, name: Built) -> bool:
        return name.extension in self._extensions and all(piece in self._material for piece in name.pieces)

    def include(self, clues: Clues) -> bool:
        text = self._text
        if any(name in text or name.endswith(self._globs) for name in clues.texts):
            return True
        if clues.names & self._named or (clues.recipes and clues.recipes & self._words):
            return True
        if self._is_script:
            return any(map(self._can_build, clues.built))
        named = (stem for stem in clues.stems if stem in text)
        return "defaults" in text and any(
            re.search(rf"(?<![\w-]){re.escape(x)}(?![\w-])", text) for x in named
        )
