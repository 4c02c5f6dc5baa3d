"""From a survey to the text of `parlint.toml`. What is only likely is written as a comment."""

from __future__ import annotations

import glob
import json
import os
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from parlint.core.wording import count, first_few, series
from parlint.engine.init.survey import Pairing, Seen, Survey
from parlint.recipe.gpus import USUAL_NODE_SIZE, gpu_names
from parlint.recipe.release import KNOWN, NEWEST, Release, Version, bridge_release

_WIDTH = 100
_MOST_NAMES = 3
_HEADING = "Settings for parlint. A config's own words, and a `# parlint:` comment in it, beat these."


class Entry(NamedTuple):
    topic: str
    why: str
    lines: Sequence[str]
    """TOML."""
    certain: bool = False
    """Otherwise the lines are commented out."""
    unsettled: bool = False
    """Whether it is something that the repository did not settle, and the user should."""


def entries(survey: Survey, stands_alone: Callable[[Pairing], bool]) -> list[Entry]:
    """Plain keys come first, as TOML needs."""
    return [
        _gpu(survey),
        _node_size(survey),
        _release(survey),
        *_copies(survey),
        *_path_map(survey),
        *_bases(survey, stands_alone),
    ]


def settings_text(found: Sequence[Entry]) -> str:
    blocks = [_comment(_HEADING)]
    for entry in found:
        lines = [line if entry.certain else f"# {line}" for line in entry.lines]
        blocks.append([*_comment(f"{entry.topic}: {entry.why}."), *lines])
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _comment(text: str) -> list[str]:
    """A file's name may hold anything, and TOML takes no control character even in a comment."""
    plain = "".join(char if char.isprintable() else "?" for char in text)
    lines = textwrap.wrap(plain, _WIDTH, break_long_words=False, break_on_hyphens=False)
    return [f"# {line}" for line in lines]


def _quoted(value: str | list[str]) -> str:
    """JSON's strings are TOML's too, but for the one control character that JSON leaves bare."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _name(survey: Survey, path: str) -> str:
    return os.path.relpath(path, survey.folder).replace(os.sep, "/")


def _glob(survey: Survey, path: str) -> str:
    name = glob.escape(_name(survey, path))
    return name if "/" in name else f"/{name}"


def _files(survey: Survey, paths: Sequence[str]) -> str:
    first, *others = dict.fromkeys(paths)
    return _name(survey, first) + (f" and {count(len(others), 'other file')}" if others else "")


def _spread(survey: Survey, found: dict[str, list[str]]) -> str:
    """`h100 (a.sh and 2 other files) and a100 (b.sh)`, the commonest first."""
    parts = [f"{value} ({_files(survey, found[value])})" for value in _commonest(found)]
    return series(first_few(parts, _MOST_NAMES), "and")


def _commonest(found: dict[str, list[str]]) -> list[str]:
    return sorted(found, key=lambda value: -len(set(found[value])))


def _by_value(configs: Sequence[Seen], value: Callable[[Seen], object]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for one in configs:
        if data := value(one):
            found.setdefault(str(data), []).append(one.path)
    return found


def _speak_for_all(survey: Survey, witnesses: Sequence[Seen]) -> bool:
    """A request to a scheduler tells of the cluster. Anything else takes half of the configs."""
    return any(one.is_job for one in witnesses) or 2 * len(witnesses) >= len(survey.configs)


def _gpu(survey: Survey) -> Entry:
    named, mentioned = _by_value(survey.configs, lambda one: one.gpu), survey.mentioned_gpus
    lines = [f'gpu = "{next(iter(_commonest(named or mentioned)), "h100")}"']
    alone = len(named) == 1 and len(mentioned) <= 1
    if alone and (twins := _twins(next(iter(named)))):
        why = f"configs are read as {_spread(survey, named)}, but check that it is not {series(twins)}"
        return Entry("GPU type", why, lines, unsettled=True)
    if alone and _speak_for_all(survey, [one for one in survey.configs if one.gpu]):
        return Entry("GPU type", f"the only one named is {_spread(survey, named)}", lines, certain=True)
    if named:
        why = f"configs name {_spread(survey, named)}, which may not hold for the rest"
    elif mentioned:
        why = f"no config states one, but the text mentions {_spread(survey, mentioned)}"
    else:
        why = "nothing names one"
    return Entry("GPU type", f"{why}. Without it, memory gets no verdict", lines, unsettled=True)


def _twins(name: str) -> list[str]:
    """The same GPU with other memory. A request for an `a100` does not say which."""
    stem = name.partition("-")[0]
    sizes = [other for other in gpu_names() if other.startswith(f"{stem}-") and other.endswith("gb")]
    return [other for other in sizes if other != name]


def _node_size(survey: Survey) -> Entry:
    """A job on one node may use only a part of it."""
    large = [one for one in survey.configs if one.several_nodes]
    whole, every = (_by_value(group, lambda one: one.node_size) for group in (large, survey.configs))
    lines = [f"gpus-per-node = {next(iter(_commonest(whole or every)), USUAL_NODE_SIZE)}"]
    if len(whole) == 1 and whole.keys() == {max(every, key=int)} and _speak_for_all(survey, large):
        why = f"every job on several nodes has {_spread(survey, whole)}"
        return Entry("GPUs per node", why, lines, certain=True)
    why = (
        f"configs use {_spread(survey, every)}, which may not hold for the rest" if every else "nothing says"
    )
    fallback = f"Without it, a node has the GPU's usual size, or {USUAL_NODE_SIZE}"
    return Entry("GPUs per node", f"{why}. {fallback}", lines, unsettled=True)


def _release(survey: Survey) -> Entry:
    """A pin that covers every config is not copied, since the copy would outlive it."""
    topic = "Bridge release"
    pinned = [one for one in survey.configs if not one.release.assumed]
    found = _by_value(pinned, lambda one: _version(one.release))
    commonest = next(iter(_commonest(found)), "")
    release = next((one.release for one in pinned if _version(one.release) == commonest), NEWEST)
    lines = [f'bridge-version = "{_dotted(release.bridge)}"'] if _is_of_bridge(release) else []
    if fork := next((one.release.fork for one in survey.configs if one.release.fork), ""):
        return Entry(topic, f"the code may be a fork, which no release describes: {fork}", [], unsettled=True)
    if not found:
        why = "nothing pins one. Without it, the newest is assumed, and older names are no error"
        return Entry(topic, why, lines, unsettled=True)
    if len(found) > 1:
        return Entry(topic, f"the pins differ, and give {_spread(survey, found)}", lines, unsettled=True)
    why = f"{commonest}, by {release.source}"
    if len(pinned) == len(survey.configs):
        return Entry(topic, f"{why}. parlint follows that by itself, so it need not be set", lines)
    certain = bool(lines) and _speak_for_all(survey, pinned)
    return Entry(topic, f"{why}; other configs have no pin", lines, certain=certain, unsettled=not certain)


def _is_of_bridge(release: Release) -> bool:
    """A pin may name a Megatron Core that no release of Bridge uses."""
    return release.bridge >= min(KNOWN) and release.core == bridge_release(release.bridge, "").core


def _version(release: Release) -> str:
    core = f"Megatron Core {_dotted(release.core)}"
    if not _is_of_bridge(release):
        return core if release.seen else f"Bridge {_dotted(release.bridge)}"
    return f"Bridge {_dotted(release.bridge)}" + (f" or its {core}" if release.seen else "")


def _dotted(version: Version) -> str:
    return ".".join(map(str, version))


def _copies(survey: Survey) -> Iterator[Entry]:
    bridges = [_name(survey, path) for path, package in survey.copies.items() if package == "bridge"]
    for name in bridges[:1]:
        why = f"{name} holds one. If your jobs run it, name it; every checkout then needs that folder"
        yield Entry("Bridge's source", why, [f"bridge-source = {_quoted(name)}"], unsettled=True)
    if listed := [x for x in survey.copies if any(path.startswith(x + os.sep) for path in survey.files)]:
        names = series([_name(survey, path) for path in listed], "and")
        lines = [f"exclude = {_quoted([_glob(survey, path) for path in listed])}"]
        yield Entry(
            "Copies of Megatron",
            f"exclude {names} if the examples there are not yours",
            lines,
            unsettled=True,
        )


def _path_map(survey: Survey) -> Iterator[Entry]:
    """A parent in a container is matched with the one file here whose path ends most like it."""
    prefixes: dict[str, str] = {}
    missing = sorted({name for one in survey.configs for name in one.missing_parents})
    for parent in missing:
        parts = parent.split("/")
        for start in range(2, len(parts)):
            tail = "/" + "/".join(parts[start:])
            alike = [name for path in survey.files if (name := f"./{_name(survey, path)}").endswith(tail)]
            if len(alike) == 1:
                prefixes.setdefault("/".join(parts[:start]), alike[0].removesuffix(tail).removeprefix("./"))
                break
    if missing:
        why = f"{count(len(missing), 'parent')} could not be found, such as {missing[0]}"
        why += "; files here have like paths" if prefixes else ""
        pairs = (prefixes or {os.path.dirname(missing[0]): "FOLDER"}).items()
        lines = ["[path-map]", *(f"{_quoted(prefix)} = {_quoted(local)}" for prefix, local in pairs)]
        yield Entry("Paths in a container", why, lines, unsettled=True)


def _bases(survey: Survey, stands_alone: Callable[[Pairing], bool]) -> Iterator[Entry]:
    paired: dict[str, list[Pairing]] = {one.path: [] for one in survey.configs if one.lacks_base}
    for pairing in (pairing for one in survey.configs for pairing in one.pairings):
        paired.get(pairing.overrides, []).append(pairing)
    for path, pairings in paired.items():
        if pairings:
            yield _base(survey, path, pairings, stands_alone)
    if orphans := [path for path, pairings in paired.items() if not pairings]:
        why = f"nothing shows the recipe beneath {_files(survey, orphans)}, so absent keys are unknown"
        yield Entry("Bases", why, _table(survey, orphans[0], "NAME"), unsettled=True)


def _base(
    survey: Survey, path: str, pairings: list[Pairing], stands_alone: Callable[[Pairing], bool]
) -> Entry:
    recipes = [name for name, _ in Counter(one.recipe for one in pairings).most_common()]
    certain = len(recipes) == 1 and all(one.direct for one in pairings) and stands_alone(pairings[0])
    why = f"it is laid over {series(recipes)} by {_files(survey, [one.script for one in pairings])}"
    why += "" if certain or len(recipes) > 1 else ", along with other changes"
    lines = _table(survey, path, recipes[0])
    return Entry(f"Base of {_name(survey, path)}", why, lines, certain=certain, unsettled=not certain)


def _table(survey: Survey, path: str, recipe: str) -> list[str]:
    return ["[[files]]", f"glob = {_quoted(_glob(survey, path))}", f"recipe = {_quoted(recipe)}"]
