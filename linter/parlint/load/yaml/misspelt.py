"""The fix for a misspelt key."""

from __future__ import annotations

from parlint.core.findings import Finding, Fix
from parlint.core.span import Edit
from parlint.load.yaml.reading import Reading
from parlint.yaml.nodes import Node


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
