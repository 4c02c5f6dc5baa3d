"""A Bridge `ConfigContainer`, or a model provider on its own, as a draft."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from parlint.core import rule_names
from parlint.core.findings import Finding, Severity
from parlint.core.spelling import Likeness, suggest
from parlint.core.values import Origin, Unknown, Value
from parlint.dialects.bridge.dialect import bridge_dialect
from parlint.languages.python.values import Open, Record, Slot
from parlint.load.models import ARCHITECTURE_KEYS
from parlint.load.overrides import is_bridge_key, unknown_key
from parlint.load.python import pretrained
from parlint.load.python.drafts import PythonConfig
from parlint.load.python.packages import BRIDGE
from parlint.load.python.recipe_tables import advice
from parlint.load.python.sections import CONTAINER, is_provider, section_of, unread_ancestor
from parlint.load.python.settings import Writer, part
from parlint.recipe import keys
from parlint.recipe.fields import bridge_fields
from parlint.recipe.gpus import hardware_in_name
from parlint.recipe.release import KNOWN, NEWEST, Release, bridge_release

DIALECT = bridge_dialect("bridge-python")

_RECIPE = re.compile(r"megatron\.bridge\.(perf_)?recipes\.[\w.]*\(\)")
_KEPT_BY_BRIDGE = "data_parallel_size"  # on the container, without being a field of it
_SIZES = frozenset(key.partition(".")[2] for key in (keys.TP, keys.PP, keys.CP, keys.EP))
# What the recipe that uses a provider class decides.
_OF_THE_RUN = (
    *(keys.TP, keys.PP, keys.VPP, keys.CP, keys.EP, keys.ETP, keys.SP, keys.SEQ, keys.LAYOUT),
    *(keys.FIRST_STAGE, keys.LAST_STAGE, keys.EMBEDDING_IN_SPLIT, keys.LOSS_IN_SPLIT),
    *(keys.RECOMPUTE, keys.RECOMPUTE_METHOD, keys.RECOMPUTE_LAYERS, keys.RECOMPUTE_MODULES),
)


def sets_sizes(owner: Any) -> bool:
    return type(owner) in (Record, Open) and not _SIZES.isdisjoint(owner.cells)


def _missing_recipe(value: Any) -> str | None:
    """The Bridge recipe that a value is the result of, if that recipe does not exist."""
    lost = type(value) is Open and _RECIPE.fullmatch(value.name) and value.name.endswith("_config()")
    return value.name.removesuffix("()") if lost else None


def is_config(value: Any) -> bool:
    if type(value) is Record:
        return CONTAINER in value.cls.names and part(value, "model") is not None
    return type(value) is Open and (sets_sizes(part(value, "model")) or bool(_missing_recipe(value)))


def write(config: PythonConfig) -> Writer:
    host = config.interpreter.host
    writer = config.writer(DIALECT, host.release)
    if is_provider(config.value):
        _write_provider(writer, config.value)
    else:
        _write_config(writer, config.value, config.model_named)
        _write_hardware(writer, config.name or "")
        writer.draft.remarks += _misspelt_sections(
            config.interpreter.machine.writes_to_unknowns, host.release
        )
    if missing := _missing_recipe(config.value):
        name = missing.rpartition(".")[2]
        way_out = advice(name, host.release) or "give --bridge-source, to read it from the source"
        writer.draft.remarks.append(config.missing_base(name, BRIDGE, way_out))
    other_release = f", or give --bridge-version if yours is not {host.release.tables}"
    writer.draft.remarks += config.refused_arguments("" if BRIDGE in host.sources else other_release)
    return writer


def _write_config(writer: Writer, config: Record | Open, model_named: bool) -> None:
    writer.put_all(config, "")
    _write_model(writer, part(config, "model"), model_named)
    _drop_unknown_keys(writer)


def _write_provider(writer: Writer, provider: Record) -> None:
    draft = writer.draft
    writer.put_all(provider, keys.MODEL)
    draft.settings[keys.MODEL] = Value(provider.cls.name, span=draft.span)
    _write_model(writer, provider, model_named=False)
    reason = "a provider class leaves it to the recipe"
    sections = (key for key in bridge_fields(draft.release) if "." not in key and key != keys.MODEL)
    draft.gaps.update(dict.fromkeys((*sections, *_OF_THE_RUN), reason))


def _write_model(writer: Writer, model: Any, model_named: bool) -> None:
    draft = writer.draft
    if type(model) is not Record:
        draft.wants_architecture = True
    elif pretrained.MODEL_ID in model.cells:
        _write_pretrained(writer, model, model_named)
    elif unread := unread_ancestor(model.cls):
        draft.gaps[keys.MODEL] = f"the class {unread.name} was not found"
        draft.wants_architecture = True


def _write_pretrained(writer: Writer, model: Record, model_named: bool) -> None:
    draft, cells = writer.draft, model.cells
    writer.put(keys.MODEL_ID, cells[pretrained.MODEL_ID])
    del writer.slots[keys.MODEL_ID]
    if model.cls is pretrained.PROVIDER:
        draft.settings["architecture.provider"] = Value(True, Origin.DERIVED)
    if (revision := pretrained.revision_of(model)) and not model_named:
        draft.settings["architecture.revision"] = Value(revision, Origin.DERIVED)
    if pretrained.TEXT_ONLY in cells and cells[pretrained.TEXT_ONLY].value is True:
        draft.settings["architecture.vision_params"] = Value(0, Origin.DERIVED)
    altered = pretrained.ALTERED in cells
    draft.wants_architecture = model_named or (
        isinstance(cells[pretrained.MODEL_ID].value, str) and not altered
    )
    if not draft.wants_architecture:
        reason = "the Hugging Face config is changed in code" if altered else "the model is unknown"
        for key in ARCHITECTURE_KEYS:
            draft.settings.setdefault(key, Value(Unknown(reason), Origin.DEFAULT))


def _write_hardware(writer: Writer, name: str) -> None:
    draft = writer.draft
    for key, data in hardware_in_name(name).items():
        draft.settings[key] = Value(data, span=draft.span, spelling="the recipe's name")


def _drop_unknown_keys(writer: Writer) -> None:
    """Take out what is no field, and report it where this file wrote it and no release has such a field."""
    draft = writer.draft
    fields = bridge_fields(draft.release)
    for key in [key for key in writer.slots if key not in fields and key.count(".") < 2]:
        section, _, name = key.rpartition(".")
        owner = writer.objects.get(section)
        if is_bridge_key(key, draft.release) or type(owner) is not Record:
            continue
        # The container's base is never read, but it adds no field.
        if (
            name in owner.cls.all_fields()
            or owner.cls.member(name)
            or (section and unread_ancestor(owner.cls))
        ):
            continue
        value = draft.settings[key]
        draft.clear(key)
        own_class = not owner.cls.qualified.startswith(("megatron.", "<"))
        if (
            value.origin is not Origin.WRITTEN
            or not value.known
            or own_class
            or section_of(owner.cls) is None
        ):
            continue
        if finding := _misspelling(key, draft.release):
            if owner.cls is pretrained.MODEL_CONFIG and draft.release.bridge >= (0, 8):
                finding = finding._replace(severity=Severity.ERROR, label="this is refused")
            draft.remarks.append(finding._replace(span=value.span))


def _misspelt_sections(writes: Iterable[tuple[str, Slot]], release: Release) -> Iterator[Finding]:
    """Such as `cfg.training`. A warning only, since a fork may have more sections."""
    for name, slot in writes:
        on_container = type(slot.value) is Record and slot.value.cls.name == CONTAINER
        if not on_container or name in slot.value.cells or is_bridge_key(name, NEWEST):
            continue
        sections = [key for key in bridge_fields(release) if "." not in key]
        if meant := suggest(name, sections, Likeness.LOOSE):
            message, advice = f"a Bridge config has no section {name}", f"did you mean {meant}?"
            yield Finding(
                message, [name, meant], advice, "this raises", span=slot.span, rule=rule_names.UNKNOWN_KEY
            )


@lru_cache(maxsize=256)
def _misspelling(key: str, release: Release) -> Finding | None:
    """Code may hang attributes of its own on a config, so only a near miss of a field is a mistake."""
    if key == _KEPT_BY_BRIDGE or any(is_bridge_key(key, bridge_release(version, "")) for version in KNOWN):
        return None
    finding = unknown_key(key, None, release)
    return finding if len(finding.blame) > 1 else None
