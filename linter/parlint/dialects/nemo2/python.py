"""A NeMo 2 recipe as a draft."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from parlint.core import rule_names
from parlint.core.findings import Finding, Severity
from parlint.core.spelling import Likeness, suggest
from parlint.core.values import Origin, Unknown, Value
from parlint.dialects.bridge.python import sets_sizes
from parlint.dialects.nemo2.dialect import (
    CONFIG_PATH,
    DIALECT,
    PARALLEL,
    RELEASE,
    SECTIONS,
    SINGLE,
    STRATEGY_PATH,
)
from parlint.languages.python.operators import shallow
from parlint.languages.python.values import Open, Record, Slot
from parlint.load.overrides import unknown_key
from parlint.load.python.drafts import PythonConfig
from parlint.load.python.packages import NEMO
from parlint.load.python.sections import STRATEGY, unread_ancestor
from parlint.load.python.settings import Writer, part, why_incomplete
from parlint.recipe import keys
from parlint.recipe.fields import bridge_fields
from parlint.recipe.precision import CUSTOM
from parlint.recipe.release import NEWEST

_RECIPE = re.compile(r"(nemo\.collections\.(?:llm|vlm)\.[\w.]+\.(?:pretrain|finetune)_recipe)\(\)")
_DECODERS = frozenset({"GPTConfig", "SSMConfig"})


def _missing_recipe(value: Any) -> str | None:
    """The NeMo recipe that a value is the result of, if that recipe does not exist."""
    match = _RECIPE.fullmatch(value.name) if type(value) is Open else None
    return match[1] if match else None


def is_config(value: Any) -> bool:
    strategy = part(value, "trainer", "strategy")
    if type(value) is Open:
        return sets_sizes(strategy) or bool(_missing_recipe(value))
    return type(strategy) is Record and STRATEGY in strategy.cls.names


def write(config: PythonConfig) -> Writer:
    writer = config.writer(DIALECT, RELEASE)
    _write_config(writer, config.value)
    if "cli.main(" in config.interpreter.workspace.tree.text(config.span.path):
        _leave_size_open(writer, config)
    if missing := _missing_recipe(config.value):
        model, name = missing.split(".")[-2:]
        meant = suggest(model, config.interpreter.host.tables[NEMO].names())
        way_out = f"did you mean {meant}.{name}?" if meant and meant != model else ""
        writer.draft.remarks.append(config.missing_base(f"{model}.{name}", NEMO, way_out))
    writer.draft.remarks += config.refused_arguments()
    return writer


def _leave_size_open(writer: Writer, config: PythonConfig) -> None:
    """NeMo Run's command line takes overrides, so a base recipe's one node need not be the job's size."""
    settings, invocation = writer.draft.settings, config.interpreter.machine.invocation
    nodes = settings[keys.NODES]
    if nodes.origin is not Origin.WRITTEN and nodes.known and not (invocation and invocation.whole):
        settings[keys.NODES] = nodes._replace(data=Unknown("the command line may give trainer.num_nodes"))


def _write_config(writer: Writer, recipe: Record | Open) -> None:
    owners = {
        path: part(recipe, *path.split("."))
        for path in (*SECTIONS.values(), STRATEGY_PATH, "data", "trainer")
    }
    owners["trainer.plugins"] = _find(owners["trainer.plugins"], "MegatronMixedPrecision")
    owners[f"{STRATEGY_PATH}.ddp"] = _find(owners[f"{STRATEGY_PATH}.ddp"], "DistributedDataParallelConfig")
    writer.objects.update({path: owner for path, owner in owners.items() if type(owner) in (Record, Open)})
    for section, path in SECTIONS.items():
        _write_section(writer, section, path, owners[path])
    _write_single(writer, owners)
    _write_precision(writer, owners["trainer.plugins"])
    callbacks = part(recipe, "trainer", "callbacks")
    _write_section(writer, keys.COMM_OVERLAP, "", _find(callbacks, "MegatronCommOverlapCallback"))
    _count_gpus(writer)
    config = owners[CONFIG_PATH]
    if type(config) is Record and (unread_ancestor(config.cls) or not _DECODERS & config.cls.names):
        writer.draft.gaps[keys.MODEL] = f"{config.cls.name} is not a language model that parlint knows"
    for section in ("train", "dataset", "tokenizer", "scheduler", "checkpoint"):
        writer.draft.gaps[section] = "NeMo has no such setting, or does not give it here"


def _find(value: Any, class_name: str) -> Any:
    """The object of a class, whether it stands alone or in a list."""
    items = shallow(value) if isinstance(shallow(value), list | tuple) else [shallow(value)]
    found = [item for item in items if type(item) is Record and class_name in item.cls.names]
    return found[-1] if found else next((item for item in items if isinstance(item, Unknown)), None)


def _write_section(writer: Writer, section: str, path: str, owner: Any) -> None:
    draft = writer.draft
    if owner is None:
        if section in (keys.MODEL, "optimizer"):
            draft.gaps[section] = f"the recipe has no {path}"
        return
    if (reason := why_incomplete(owner)) is not None:
        draft.gaps[section] = reason
    if type(owner) is Record:
        name = {keys.PRECISION: CUSTOM, keys.COMM_OVERLAP: "CommOverlapConfig"}.get(section, owner.cls.name)
        draft.settings[section] = Value(name, Origin.DERIVED)
    for name, slot in writer.attributes(owner).items():
        key = f"{section}.{name}"
        if key in PARALLEL:
            continue
        if key in bridge_fields(RELEASE) or key in bridge_fields(NEWEST):
            writer.put(key, slot, f"{path}.{name}" if path else name)
        elif section in (keys.MODEL, "optimizer", "ddp") and type(owner) is Record:
            _report_misspelt(writer, owner, f"{path}.{name}", slot)


def _write_single(writer: Writer, owners: dict[str, Any]) -> None:
    draft = writer.draft
    attributes = {
        path: writer.attributes(owners[path]) for path in (STRATEGY_PATH, "data", "trainer", CONFIG_PATH)
    }
    for key, spelling in SINGLE.items():
        path, _, name = spelling.rpartition(".")
        if name in attributes[path]:
            writer.put(key, attributes[path][name], spelling)
        elif (reason := why_incomplete(owners[path])) is not None:
            draft.settings[key] = Value(Unknown(reason), Origin.DEFAULT)
        elif key in PARALLEL:
            draft.settings[key] = Value(bridge_fields(RELEASE)[key].default, Origin.DEFAULT)
        elif key != keys.NODES:
            draft.settings[key] = Value(Unknown(f"{spelling} is not given"), Origin.DEFAULT)
        if key in PARALLEL and (slot := attributes[CONFIG_PATH].get(name)):
            _report_overwritten(writer, key, slot)
    for path in (STRATEGY_PATH, "data", "trainer"):
        if type(owners[path]) is Record:
            _report_other_attributes(writer, owners[path], path, attributes[path])
    if draft.settings[keys.PP].data == 1 and isinstance(draft.settings[keys.VPP].data, int):
        # `_validate_config` drops VPP without a pipeline, where Core would refuse it.
        draft.settings[keys.VPP] = draft.settings[keys.VPP]._replace(data=None, origin=Origin.DERIVED)


def _report_other_attributes(
    writer: Writer, owner: Record, path: str, attributes: Mapping[str, Slot]
) -> None:
    for name, slot in attributes.items():
        if f"{path}.{name}" not in SINGLE.values():
            _report_misspelt(writer, owner, f"{path}.{name}", slot)


def _report_overwritten(writer: Writer, key: str, slot: Slot) -> None:
    final = writer.draft.settings[key]
    if (
        slot.path == writer.draft.span.path
        and type(slot.value) in (int, bool)
        and final.known
        and final.data != slot.value
    ):
        message = (
            f"{CONFIG_PATH}.{key.partition('.')[2]} is overwritten by {SINGLE[key]}, which is {final.data}"
        )
        help_ = f"set {SINGLE[key]} instead"
        writer.draft.remarks.append(
            Finding(message, [key], help_, span=slot.span, rule=rule_names.INEFFECTIVE_SETTING)
        )


def _report_misspelt(writer: Writer, owner: Record, spelling: str, slot: Slot) -> None:
    """NeMo's classes have fields that Bridge's lack, so only a near miss of a known field is reported."""
    path, _, name = spelling.rpartition(".")
    if (
        slot.path != writer.draft.span.path
        or name in owner.cls.all_fields()
        or name.startswith(("encoder_", "ckpt_"))
    ):
        return
    siblings = {spelt: key for key, spelt in DIALECT.spellings.items() if spelt.rpartition(".")[0] == path}
    if spelling not in siblings and (meant := suggest(spelling, siblings, Likeness.TWO_SLIPS)):
        finding = unknown_key(spelling, slot.span, RELEASE, siblings, Severity.WARNING)
        writer.draft.remarks.append(finding._replace(blame=[siblings[meant]], label=""))


def _write_precision(writer: Writer, plugin: Any) -> None:
    """`MegatronMixedPrecision` takes its switches from one string, such as `bf16-mixed`."""
    if type(plugin) is not Record or (slot := plugin.cells.get("precision")) is None:
        return
    for name, prefixes in (("bf16", ("bf16",)), ("fp16", ("16", "fp16"))):
        switch = slot.value if isinstance(slot.value, Unknown) else str(slot.value).startswith(prefixes)
        writer.put(
            f"{keys.PRECISION}.{name}", Slot(switch, slot.path, slot.site[:4]), "trainer.plugins.precision"
        )
    settings = writer.draft.settings
    if settings[f"{keys.PRECISION}.bf16"].data is True:
        settings.setdefault(f"{keys.PRECISION}.pipeline_dtype", Value("bfloat16", Origin.DEFAULT))


def _count_gpus(writer: Writer) -> None:
    settings = writer.draft.settings
    devices = settings[keys.GPUS_PER_NODE]
    if isinstance(devices.data, tuple):
        settings[keys.GPUS_PER_NODE] = devices._replace(data=len(devices.data))
    elif not isinstance(devices.data, Unknown) and (not isinstance(devices.data, int) or devices.data < 1):
        settings[keys.GPUS_PER_NODE] = devices._replace(data=Unknown("it is left to the machine"))
    settings.setdefault(keys.NODES, Value(1, Origin.DEFAULT))
