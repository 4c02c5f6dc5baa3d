"""Which dialect a file is in. Its structure decides, after its parents are merged in."""

from __future__ import annotations

from collections.abc import Sequence

from parlint.core.findings import Finding, Severity
from parlint.core.source import Source
from parlint.core.span import Span
from parlint.core.values import Value
from parlint.load.comments import comment_context
from parlint.load.options import RECIPE
from parlint.load.workspace import Workspace
from parlint.load.yaml.bridge import read_bridge
from parlint.load.yaml.bridge_keys import is_bridge, is_model_block
from parlint.load.yaml.hydra import compose_groups, uses_hydra
from parlint.load.yaml.inherit import inherit
from parlint.load.yaml.nemo1 import is_nemo1, read_nemo1
from parlint.load.yaml.objects import target
from parlint.load.yaml.products import find_products
from parlint.load.yaml.reading import Reading
from parlint.load.yaml.rl import is_rl, read_rl
from parlint.recipe.recipe import Draft
from parlint.yaml.compose import compose
from parlint.yaml.nodes import Duplicate


def read_file(source: Source, workspace: Workspace) -> list[Draft]:
    return read_launched(source, Span(source.path), workspace, (), None)


def read_launched(
    source: Source,
    span: Span,
    workspace: Workspace,
    overrides: Sequence[tuple[str, Value]],
    base: Draft | None,
) -> list[Draft]:
    document = compose(source)
    if "MODEL_ARGS" in document.root.entries:
        from parlint.load.megatron_lm import read_yaml

        return read_yaml(source, workspace)
    if not document.root.entries or not {"apiVersion", "jobs"}.isdisjoint(document.root.entries):
        return []
    family = (compose_groups if uses_hydra(document.root) else inherit)(source.path, document, workspace)
    reading = Reading(source, document.root, family, workspace, span)
    for key, value in overrides:
        reading.override(key, value)
    drafts = _drafts(reading, base)
    for draft in drafts:
        if reading.launched:
            draft.remarks = [
                remark for remark in draft.remarks if remark.span and remark.span.path == span.path
            ]
            draft.base = " over ".join(filter(None, (reading.name(source.path), draft.base)))
        else:
            draft.base = " over ".join(
                filter(None, (", ".join(map(reading.name, family.parents)), draft.base))
            )
            draft.remarks += [_duplicate(duplicate, draft) for duplicate in family.duplicates]
        draft.remarks += family.missing
        draft.products = find_products(reading, draft)
    return drafts


def _drafts(reading: Reading, base: Draft | None) -> list[Draft]:
    root = reading.config.root
    if is_rl(root, orphan=reading.orphan):
        return read_rl(reading)
    if is_nemo1(root):
        return [read_nemo1(reading)]
    if "trainer" in root.entries or "policy" in root.entries:
        return []
    if (
        target(reading.config, "").endswith(".ConfigContainer")
        or target(reading.config, "recipe").startswith("megatron.bridge.")
        or is_bridge(root, has_base=base is not None or _is_given_base(reading))
    ):
        return [read_bridge(reading, base, bare=False)]
    if is_model_block(root):
        return [read_bridge(reading, base, bare=True)]
    return []


def _is_given_base(reading: Reading) -> bool:
    options = reading.workspace.options
    layers = [options.flags, *options.project(reading.source.path)]
    return bool(comment_context(reading.source, 1)[0].values) or any(RECIPE in x.values for x in layers)


def _duplicate(duplicate: Duplicate, draft: Draft) -> Finding:
    spellings = {**draft.dialect.spellings, **{key: v.spelling for key, v in draft.settings.items()}}
    blame = [key for key, spelling in spellings.items() if spelling == duplicate.key]
    return Finding(
        f"{duplicate.key} is set twice, on lines {duplicate.first.line} and {duplicate.span.line}",
        blame or [duplicate.key],
        "remove one of them",
        "OmegaConf refuses to load a file with a repeated key",
        severity=Severity.ERROR,
        span=duplicate.span,
        rule="duplicate-key",
    )
