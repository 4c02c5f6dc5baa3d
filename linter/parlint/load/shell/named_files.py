"""Commands whose config is in another file: a YAML that they name, or the entry script itself."""

from __future__ import annotations

import os
import re
from functools import partial

from parlint.core.findings import Finding
from parlint.core.values import Data, Value
from parlint.load.shell import bridge, hardware
from parlint.load.shell.editor import edit
from parlint.load.shell.launch import Launch, override_data
from parlint.recipe import keys
from parlint.recipe.dialect import Trait
from parlint.recipe.recipe import Draft
from parlint.shell.text import Text, plain

_CONFIG_FLAGS = ("--config", "--config-file", "--config_file")
_LAUNCHER_GROUPS = ("training", "fine_tuning", "peft", "prompt_learning", "adapter_learning", "ia3_learning")
_BRIDGE_SECTIONS = ("train.", "ddp.", "comm_overlap.")
_OTHER_SECTIONS = ("trainer.", "exp_manager.", "policy.", "actor_rollout_ref.")
_HYDRA_MAIN = re.compile(r"""config_path\s*=\s*["']([^"']+)["'],\s*config_name\s*=\s*["']([^"']+)["']""")


def read_named_file(launch: Launch) -> list[Draft] | None:
    option = launch.option(*_CONFIG_FLAGS)
    if _is_bridge(launch):
        return [_bridge_run(launch, option.values[0] if option else None)]
    path = launch.locate(option.values[0]) if option else _launcher_file(launch) or _hydra_file(launch)
    if path is None or not path.endswith((".yaml", ".yml")):
        return None

    from parlint.load.yaml import read_named

    overrides = [
        (one.name, one.setting(override_data(one), launch.source.path)._replace(spelling=""))
        for one in launch.overrides
        if one.word.known and one.name not in _LAUNCHER_GROUPS
    ]
    overrides += launch.possible_overrides()
    drafts = read_named(path, launch.span, launch.workspace, overrides)
    for draft in drafts:
        if Trait.CONTAINER_CHECKS in draft.dialect.traits or not draft.settings.keys() & {
            keys.GPUS,
            keys.NODES,
        }:
            hardware.put_hardware(draft, launch)
        hardware.put_gpu(draft, launch)
        bridge.allow_for_unknown_words(draft, launch)
        draft.editor = partial(edit, launch.source, launch.overrides, partial(_spell, draft, launch))
    return drafts


def _spell(draft: Draft, launch: Launch, key: str, data: Data) -> tuple[str, Data] | None:
    """Only a key that the command already sets is edited: the others belong in the file."""
    name = draft.recipe().spell(key)
    return (name, data) if any(option.name.lstrip("+") == name for option in launch.overrides) else None


def _is_bridge(launch: Launch) -> bool:
    names = [option.name.lstrip("+") for option in launch.overrides]
    if any(name.startswith(_OTHER_SECTIONS) for name in names):
        return False
    if "megatron.bridge.training" in launch.entry_text and re.search(
        r"\b(pretrain|finetune)\(", launch.entry_text
    ):
        return bool(launch.option(*_CONFIG_FLAGS)) or any(
            name.startswith(("model.", *_BRIDGE_SECTIONS)) for name in names
        )
    return any(name in keys.LABELS for name in names) and any(
        name.startswith(_BRIDGE_SECTIONS) for name in names
    )


def _bridge_run(launch: Launch, file: Text | None) -> Draft:
    """The entry script's recipe, then the override file, then the command line."""
    draft = bridge.start(launch, _imported_recipe(launch))
    path = launch.locate(file) if file else None
    if path and path.endswith((".yaml", ".yml")):
        from parlint.load.yaml import read_named

        base = None if "" in draft.gaps else draft
        draft = next(iter(read_named(path, launch.span, launch.workspace, base=base)), draft)
    elif file:
        bridge.doubt_inherited(draft, "the override file was not found")
        if file.known and not os.path.isabs(file.chars):
            message = f"{file.chars} was not found, so what it sets is unknown"
            draft.remarks.append(Finding(message, span=file.span, rule="missing-base"))
    hardware.put_hardware(draft, launch)
    bridge.apply_overrides(draft, launch)
    bridge.allow_for_unknown_words(draft, launch)
    bridge.give_editor(draft, launch, {}, flags_win=False)
    return draft


def _imported_recipe(launch: Launch) -> Value | None:
    """The recipe of an entry script that calls exactly one, with no arguments, and changes nothing in it."""
    text = launch.entry_text
    calls = re.findall(r"(\w+)(?:: *\w+)? *= *(\w+_config)\(\)", text)
    if len(calls) != 1 or re.search(rf"\b{calls[0][0]}\.[\w.]+ *=[^=]|\bas {calls[0][1]}\b", text):
        return None
    if not re.search(rf"from megatron\.bridge\.\w*recipes[\w.]* import[\s(\w,]*\b{calls[0][1]}\b", text):
        return None
    return Value(calls[0][1], span=launch.span)


def _launcher_file(launch: Launch) -> str | None:
    """`training=llama/llama2_70b`, where `stages` runs it."""
    chosen = {one.name: one.values[0] for one in launch.overrides if one.values and one.values[0].known}
    stages = re.findall(r"\w+", chosen["stages"].chars) if "stages" in chosen else _LAUNCHER_GROUPS
    for group in _LAUNCHER_GROUPS:
        if group in chosen and group in stages:
            from parlint.load.yaml import launcher_config

            near = launch.entry_path or launch.source.path
            return launcher_config(group, chosen[group].chars, near, launch.workspace)
    return None


def _hydra_file(launch: Launch) -> str | None:
    """`--config-path` and `--config-name`, or the ones in the entry script's decorator."""
    default = _HYDRA_MAIN.search(launch.entry_text)
    given = launch.option("--config-path", "-cp"), launch.option("--config-name", "-cn")
    parts = [
        one.values[0] if one else default and plain(default[index]) for index, one in enumerate(given, 1)
    ]
    folder, name = parts
    if not folder or not name or not name.known:
        return None
    if launch.entry_path and folder.known and not os.path.isabs(folder.chars):
        folder = plain(os.path.dirname(launch.entry_path) + "/") + folder
    return launch.locate(folder + plain("/" + name.chars.removesuffix(".yaml") + ".yaml"))
