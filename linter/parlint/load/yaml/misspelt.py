"""Misspelt keys, and their fix."""

from __future__ import annotations

import re
from collections.abc import Iterable

from parlint.core.findings import Finding, Fix
from parlint.core.span import Edit
from parlint.core.wording import closest
from parlint.load.overrides import unknown_key
from parlint.load.yaml.reading import Reading
from parlint.recipe.fields import bridge_fields
from parlint.recipe.recipe import Draft
from parlint.recipe.release import NEWEST
from parlint.yaml.nodes import Node

MOST_REPORTED = 50


def with_rename(finding: Finding, key: str, node: Node, reading: Reading, prefix: str = "") -> Finding:
    """Offer to rename `key` to the likely one, the last that the finding blames, if that is free beside it.

    It is unsafe: a setting that did nothing starts to act. `prefix` is what the file leaves off its keys.
    """
    meant = finding.blame[-1] if finding.blame else key
    section, _, name = meant.rpartition(".")
    taken = reading.own.find(meant.removeprefix(prefix))
    if meant == key or section != key.rpartition(".")[0] or taken or node.shared or not node.key:
        return finding
    return finding._replace(fix=Fix({}, edits=[Edit(node.key, name)]))


def misspelt_keys(
    reading: Reading, draft: Draft, sections: Iterable[str], others: Iterable[str]
) -> list[Finding]:
    """For dialects without a full list of keys: only a key that is all but one which parlint knows.

    `others` are keys of the dialect that stand for no setting.
    """
    settings = {name: key for key, name in reversed(list(draft.dialect.spellings.items()))}
    known = {*settings, *others}
    findings = []
    for section in sections:
        mapping = reading.own.find(section)
        for name, node in mapping.entries.items() if mapping else ():
            key = f"{section}.{name}"
            if key in known or reading.is_variable(key, node) or not (meant := _meant(key, known)):
                continue
            finding = unknown_key(key, node.key, draft.release, ())
            finding = finding._replace(blame=[key, meant], help=f"did you mean {meant}?")
            finding = with_rename(finding, key, node, reading)
            findings.append(finding._replace(blame=[key, settings.get(meant, meant)]))
    return findings[:MOST_REPORTED]


def _meant(key: str, known: set[str]) -> str | None:
    section, _, name = key.rpartition(".")
    if any(f"{part}.{name}" in bridge_fields(NEWEST) for part in ("model", "optimizer")):
        below = (other for other in known if other.startswith(section) and other.endswith(f".{name}"))
        return min(below, default=None) if name.endswith("_parallel_size") else None
    siblings = [other.rpartition(".")[2] for other in known if other.rpartition(".")[0] == section]
    near = [other for other in siblings if _is_slip(name, other)]
    return f"{section}.{closest(name, near, 0.0)}" if near else None


def _is_slip(name: str, other: str) -> bool:
    """Whether two names differ only by a slipped letter, by hyphens, or by the word `model`."""
    name, other = (re.sub("model|[_-]", "", text.lower()) for text in (name, other))
    if (
        abs(len(name) - len(other)) > 2
        or len(other) < 8
        or re.sub(r"\D", "", name) != re.sub(r"\D", "", other)
    ):
        return False
    return closest(name, [other], 0.99 - 2 / (len(name) + len(other))) is not None
