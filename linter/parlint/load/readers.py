"""What a dialect gives the loader. Patterns are plain text and functions load late, so listing is free.

A `read` function gives None for what is not in its dialect, and the next dialect is asked. It may raise
Skipped or InputError.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from parlint.core.source import Source
    from parlint.languages.yaml.nodes import Node
    from parlint.load.python.drafts import PythonConfig
    from parlint.load.python.settings import Writer
    from parlint.load.shell.launch import Launch
    from parlint.load.shell.overrides import Words
    from parlint.load.workspace import Workspace
    from parlint.load.yaml.reading import Reading
    from parlint.recipe.recipe import Draft


def late(module: str, function: str) -> Callable[..., Any]:
    """A function whose module is imported when it is first called."""
    return partial(_call, module, function)


def _call(module: str, function: str, *arguments: Any) -> Any:
    return _imported(module, function)(*arguments)


@cache
def _imported(module: str, function: str) -> Any:
    return getattr(import_module(module), function)


WRITE_KEYS = late("parlint.load.override_lines", "write_keys")
"""`Dialect.write_overrides` for a dialect of dotted keys."""


class YamlReader(NamedTuple):
    read: Callable[[Reading], list[Draft] | None] | None = None
    """For a file with its parents and a command's overrides merged in."""
    read_alone: Callable[[Source, Node, Workspace], list[Draft] | None] | None = None
    """For a file that is read just as it is written. These are asked first."""
    hints: tuple[str, ...] = ()
    """Patterns that make a file worth parsing, besides the names of Megatron's parallel and batch sizes."""
    signs: tuple[str, ...] = ()
    """Patterns that make it an error if the file cannot be parsed."""
    groups: tuple[str, ...] = ()
    """The Hydra groups under which its launcher mounts a file, as in `training=gpt3/5b`."""


class Skip(NamedTuple):
    """A script that gave no run is named as skipped if it has the pattern outside its comments."""

    pattern: str
    reason: str


class ShellReader(NamedTuple):
    read: Callable[[Launch], list[Draft] | None] | None = None
    hints: tuple[str, ...] = ()
    """Patterns that make a script worth running through, besides Slurm, torchrun and the usual sizes."""
    signs: tuple[str, ...] = ()
    """Patterns that make it an error if the script cannot be parsed."""
    commands: tuple[tuple[str, ...], ...] = ()
    """The first words of its commands that run neither a `.py` file nor a module."""
    flags: tuple[str, ...] = ()
    """Flags that give a training command away even when its entry script is unknown."""
    default_file: Callable[[Launch], str | None] | None = None
    """The YAML file that a command reads without naming it."""
    read_without_file: Callable[[Launch, Words], list[Draft] | None] | None = None
    """For a command whose YAML file was not found, from its `key=value` words."""
    skips: tuple[Skip, ...] = ()
    rank_scripts: tuple[str, ...] = ()
    """Patterns for its entry scripts that are one rank each, and start no others."""
    hydra_scripts: tuple[str, ...] = ()
    """Patterns for the ends of its entry scripts that give their `key=value` words to Hydra."""
    launchers: tuple[str, ...] = ()
    """The names of its entry scripts that it reads with all that they do, so their code is not followed."""
    flag_files: tuple[str, ...] = ()
    """The ends of the paths of the framework's files in which it looks for flags that no release has."""


class PythonReader(NamedTuple):
    is_config: Callable[[Any], bool]
    """Whether a value of the interpreter is one of its configs."""
    write: Callable[[PythonConfig], Writer]
    package: str
    """Where its recipes are imported from."""
    recipe_name_parts: int = 1
    """How many of the last parts of a recipe's dotted name tell it from the others."""
    hints: tuple[str, ...] = ()
    """Plain words, one of which a file has if it uses the framework. They spare most files the `signs`."""
    signs: tuple[str, ...] = ()
    """Patterns that show that a file builds a config."""


class Readers(NamedTuple):
    """One dialect's way into each kind of file. It gives only those that it has."""

    yaml: YamlReader = YamlReader()
    shell: ShellReader = ShellReader()
    python: PythonReader | None = None
    read_other: Callable[[str, Workspace], list[Draft] | None] | None = None
    """For the path of a named file with no language's extension, such as a log. It opens the file itself."""


def first_reading(
    readers: Iterable[Callable[..., list[Draft] | None] | None], *arguments: Any
) -> list[Draft] | None:
    """The drafts of the first reader that takes the input for its own."""
    for read in readers:
        if read and (drafts := read(*arguments)) is not None:
            return drafts
    return None


def is_known_launcher(name: str, dialects: Iterable[Readers]) -> bool:
    return any(name in dialect.shell.launchers for dialect in dialects)


def launcher_groups(dialects: Iterable[Readers]) -> list[str]:
    return [group for dialect in dialects for group in dialect.yaml.groups]


def yaml_key(name: str) -> str:
    """The pattern of a key, in block or flow style."""
    return rf"""(?:^[ \t]*|[{{,] ?)["']?(?:--)?(?:{name})\b"""
