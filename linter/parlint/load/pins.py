"""The release and the fork of Megatron that a file, or the repository around it, says it runs on."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import NamedTuple

from parlint.core.bundled import table
from parlint.core.tree import Tree
from parlint.recipe.fields import bridge_fields
from parlint.recipe.release import (
    KNOWN,
    NEWEST,
    Release,
    Version,
    bridge_release,
    core_release,
    parse_version,
)

_FILES = ("requirements.txt", "pyproject.toml", "Dockerfile", os.path.join("docker", "Dockerfile"))
_SUBMODULES = ".gitmodules"
_VERSION_FILE = "package_info.py"
_MOST_PARENTS = 4
# The patterns are compiled when they are first used, since most files need none of them.
_VERSION = r"(\d{1,4}\.\d{1,4})"
_COMMENT = r"(?:^|(?<=\s))#.*"
_IMAGE = rf"nvidia[/+](nemo[\w-]*)[:+]v?{_VERSION}"
_SPECIAL_IMAGE = r"nvidia[/+](nemo[\w-]*[:+]v?[\d.]{3,12}\.(?!sqsh|sif|squash|simg|tar)[a-z]\w{2,40})"
_SIDE_BRANCH = (
    r"(?:-b|--branch)[ =](?!main\b|dev\b|(?:core_)?[rv]?\d)([a-z][\w./-]{0,60}) [^\n]{0,80}"
    r"(?:NVIDIA-NeMo/(?:RL|Megatron-Bridge)|NVIDIA/Megatron-LM)\b"
)
_MOST_GUIDES = 4
_MODEL_FIELD = r"(?m)^ +(\w+):"
_FEWEST_SAVED = 100
_REQUIREMENT = rf"(?i)\bmegatron[-_](bridge|core)(?:\[[\w, -]*\])? *[=~]= *{_VERSION}"
_RANGE = r"(?i)\bmegatron[-_](bridge|core)(?:\[[\w, -]*\])? *((?:[<>!]=? *[\w.*]{1,20}[ ,]*){1,4})"
_BOUND = rf"([<>]=?) *{_VERSION}(\.0*[1-9])?"
_COMMIT = (
    r"(?i)Megatron-(?:Bridge|LM)(?:(?:\.git)?@|[\s\S]{0,120}?(?:git checkout|git reset --hard|rev =) \"?)"
    r"([0-9a-f]{6,40})\b"
)
_CORE_TAG = rf"\bcore_[rv]{_VERSION}"
_PICKS_TAG = rf"(?:git checkout|-b|--branch|branch =) [rv]{_VERSION}"
_BRIDGE_TAG = (
    rf"Megatron-Bridge(?:\.git)?@[rv]{_VERSION}"
    rf"|Megatron-Bridge[^\n]{{0,80}}?\s{{1,20}}{_PICKS_TAG}"
    rf"|{_PICKS_TAG}[^\n]{{0,80}}Megatron-Bridge"
)
_ORIGIN = r"(?i)github\.com[/:]([\w-]+)/([\w-]{0,40}megatron[\w-]{0,40})"
_UPSTREAM = {"nvidia", "nvidia-nemo"}
_FETCHES = r"git clone|git\+|url *=|git *="
_OWN_COPY = r"(?i)(?:git clone|pip install|PYTHONPATH|mount|:/opt/)[^\n]{0,200}megatron"
_PARENT = r"""(?m)^defaults: *["']?([\w./-]+\.ya?ml)"""
_SOURCED = (
    r"""(?m)^[ \t]*(?:source|\.) +["']?(?:[^\n;#]{0,100}[)}]|\$\w+)?"""
    r"""["']?([\w./-]{1,200})["']?[ \t]*(?:[#;].*)?$"""
)
_SUBMODULE = r"(?im)^[ \t]*path *= *(\S*megatron\S*)"


class Pin(NamedTuple):
    release: Release | None = None
    fork: str = ""
    """What shows that the code is a fork."""
    commit: str = ""
    """Which commit is checked out, and where that is said. Its release cannot be told without the source."""

    def over(self, weaker: Pin) -> Pin:
        return Pin(self.release or weaker.release, self.fork or weaker.fork, self.commit or weaker.commit)

    def or_newest(self) -> Release:
        why = f"{NEWEST.source}; {self.commit} names no release, so give --bridge-version"
        newest = NEWEST._replace(source=why) if self.commit else NEWEST
        return (self.release or newest)._replace(fork=self.fork)


def pin_of_file(path: str, tree: Tree) -> Pin:
    """What a config and the files that it sources say, or else the one YAML parent that it names."""
    pin = Pin()
    for _ in range(_MOST_PARENTS):
        text = tree.text(path)
        whole = "\n".join([text, *_sourced(path, text, tree)])
        pin = pin.over(_pin_in(whole, os.path.basename(path)))
        if pin.release or not (parent := re.search(_PARENT, text)):
            break
        path = tree.beside(path, parent[1])
    return pin


def _sourced(path: str, text: str, tree: Tree) -> list[str]:
    """The texts of the files that a script sources. A variable before a name may be any folder above it."""
    texts = []
    for name in re.findall(_SOURCED, text)[:_MOST_PARENTS]:
        places = (tree.resolve(folder, name.lstrip("/")) for folder in tree.up_to_top(path))
        texts.append(next(filter(None, map(tree.text, places)), ""))
    return texts


def pin_of_folder(folder: str, tree: Tree) -> Pin:
    """What a folder's submodules, requirements and Dockerfile say, the first of these counting most."""
    pin = _pin_of_submodules(folder, tree)
    for name in _FILES:
        pin = pin.over(_pin_in(tree.text(os.path.join(folder, name)), name))
    return pin


def pin_of_guides(folder: str, tree: Tree) -> Pin:
    """A guide beside some configs may be out of date, so it only shows that they are for a special build."""
    names = [name for name in tree.names(folder) if name.endswith(".md")][:_MOST_GUIDES]
    builds = (_special_build(tree.text(os.path.join(folder, name)), name) for name in names)
    return Pin(fork=next(filter(None, builds), ""))


def pinned_folder(path: str, tree: Tree) -> str | None:
    """The folder of the configs whose release or fork a file of this name can show, if it can."""
    if path.endswith(os.sep + _VERSION_FILE):
        return tree.up_to_top(path)[-1]
    names = [name for name in (*_FILES, _SUBMODULES) if path.endswith(os.sep + name)]
    if names:
        return path.removesuffix(os.sep + max(names, key=len))
    return os.path.dirname(path) if path.endswith(".md") else None


def what_it_pins(path: str, tree: Tree) -> object:
    """What such a file shows, to compare with another text of it. None if that is nothing."""
    folder, name = os.path.split(path)
    if name == _VERSION_FILE:
        return version_in(folder, tree)
    text = tree.text(path)
    pin = Pin(fork=_special_build(text, name)) if name.endswith(".md") else _pin_in(text, name)
    return (pin.release, pin.fork) if pin.release or pin.fork else None


def pin_of_saved_config(path: str, tree: Tree) -> Pin:
    """Bridge saves every field that it has, so the fields tell the release roughly."""
    text = tree.text(path)
    names = (
        set(re.findall(_MODEL_FIELD, text))
        if "megatron.bridge.training.config.ConfigContainer" in text
        else set()
    )
    if len(names) < _FEWEST_SAVED:
        return Pin()

    def distance(release: Release) -> int:
        return len(names ^ {key.rpartition(".")[2] for key in bridge_fields(release)})

    releases = [bridge_release(version, "the fields that it was saved with") for version in reversed(KNOWN)]
    return Pin(min(releases, key=distance)._replace(assumed=True))


def version_in(package: str, tree: Tree) -> Version | None:
    """The version in the `package_info.py` of Bridge's or Core's source."""
    text = tree.text(os.path.join(package, _VERSION_FILE))
    major, minor = (re.search(rf"^{name} *= *(\d{{1,4}})", text, re.M) for name in ("MAJOR", "MINOR"))
    return (int(major[1]), int(minor[1])) if major and minor else None


def _pin_of_submodules(folder: str, tree: Tree) -> Pin:
    text = tree.text(os.path.join(folder, _SUBMODULES))
    pin = Pin()
    for name in re.findall(_SUBMODULE, text):
        root, source = tree.resolve(folder, name), f"the submodule {name}"
        if not tree.names(root):  # it is not at hand
            continue
        if bridge := version_in(os.path.join(root, "src", "megatron", "bridge"), tree):
            pin = Pin(bridge_release(bridge, source))
        elif core := version_in(os.path.join(root, "megatron", "core"), tree):
            pin = pin.over(Pin(core_release(core, source)))
    return pin.over(_pin_in(text, _SUBMODULES))


@lru_cache(maxsize=64)
def _pin_in(text: str, name: str) -> Pin:
    telling = text.replace("use_megatron_fsdp", "")  # a common setting, which pins nothing
    if not any(word in telling for word in ("egatron", "core_", "nvidia", "NVIDIA-NeMo")):
        return Pin()
    code = re.sub(_COMMENT, "", text)
    release = _named_release(code, name) or _release_in_range(code, name) or _image_release(code, name)
    commit = re.search(_COMMIT, code)
    return Pin(release, _fork(code, name), f"the commit {commit[1][:7]} in {name}" if commit else "")


def _named_release(code: str, name: str) -> Release | None:
    """A requirement, or a tag that is checked out. Several versions of one package pin nothing."""
    required = [(package.lower(), version) for package, version in re.findall(_REQUIREMENT, code)]
    bridges = [version for package, version in required if package == "bridge"]
    bridges += ["".join(groups) for groups in re.findall(_BRIDGE_TAG, code)]
    cores = [version for package, version in required if package == "core"] + re.findall(_CORE_TAG, code)
    for versions, release in ((bridges, bridge_release), (cores, core_release)):
        if len(set(versions)) == 1 and (version := parse_version(versions[0])):
            return release(version, f"the pin in {name}")
    return None


def _release_in_range(code: str, name: str) -> Release | None:
    """The newest that a range with an upper end allows, as pip would choose. It is assumed if others fit."""
    for package, specifiers in sorted(re.findall(_RANGE, code), key=lambda found: found[0].lower()):
        bounds = re.findall(_BOUND, specifiers)
        releases = [bridge_release(version, f"the range in {name}") for version in KNOWN]
        allowed = [
            one
            for one in releases
            if all(
                _within(one.bridge if package.lower() == "bridge" else one.core, *bound) for bound in bounds
            )
        ]
        if allowed and any(sign.startswith("<") for sign, *_ in bounds):
            return allowed[-1]._replace(assumed=len(allowed) > 1)
    return None


def _within(version: Version, sign: str, bound: str, patch: str) -> bool:
    """Whether some patch of a minor version meets a bound."""
    limit = parse_version(bound) or ()
    if sign.startswith(">"):
        return version >= limit
    return version <= limit if patch or sign == "<=" else version < limit


def _image_release(code: str, name: str) -> Release | None:
    """An image says nothing if another copy of Megatron is put over its own."""
    images = set(re.findall(_IMAGE, code))
    if len(images) != 1 or re.search(_OWN_COPY, code) or re.search(_SPECIAL_IMAGE, code):
        return None
    image, tag = images.pop()
    bridge = _bridge_in(image, tag)
    return bridge_release(bridge, f"the image {image}:{tag} in {name}") if bridge else None


def _bridge_in(image: str, tag: str) -> Version | None:
    """A tag older than all that are listed counts as the oldest."""
    bridges = table("images").get(image, {}).get("bridge", {})
    oldest = next(iter(bridges), "")
    is_older = (parse_version(tag) or ()) < (parse_version(oldest) or ())
    return parse_version(bridges.get(oldest if is_older else tag, ""))


def _fork(code: str, name: str) -> str:
    fetching = (line for line in code.replace("\\\n", " ").splitlines() if re.search(_FETCHES, line))
    for owner, repository in (origin for line in fetching for origin in re.findall(_ORIGIN, line)):
        if owner.lower() not in _UPSTREAM:
            return f"{name} fetches {owner}/{repository}"
    return _special_build(code, name)


def _special_build(text: str, name: str) -> str:
    """NVIDIA publishes images and branches for single models, which differ from every release."""
    found = re.search(_SPECIAL_IMAGE, text) or re.search(_SIDE_BRANCH, text)
    return f"{name} uses {found[1]}" if found else ""
