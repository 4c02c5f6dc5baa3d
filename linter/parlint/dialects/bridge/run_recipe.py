"""Bridge's `scripts/training/run_recipe.py`, and `train.sh` in front of it. A `key=value` beats a flag."""

from __future__ import annotations

import re
from collections.abc import Mapping
from math import lcm

from parlint.core import rule_names
from parlint.core.findings import Finding, Severity
from parlint.core.spelling import suggest
from parlint.core.values import Unknown, Value
from parlint.core.wording import series
from parlint.dialects.bridge import launcher as bridge
from parlint.dialects.bridge.override_file import apply_file
from parlint.languages.shell.text import plain
from parlint.load.shell import hardware
from parlint.load.shell.launch import Launch
from parlint.load.shell.named_files import CONFIG_FLAGS
from parlint.load.shell.slurm import Size, size
from parlint.load.shell.uncertain import allow_for_unknown_words, make_unknown
from parlint.recipe import keys, sizes
from parlint.recipe.recipe import Draft
from parlint.recipe.view import View

_SUBMITTERS = ("train.sh", "setup_experiment.py", "launch_with_nemo_run.py")
_FLAGS = {
    **bridge.SIZE_FLAGS,
    keys.ETP: ("-etp", "--expert_tensor_parallel_size"),
    keys.DATA_SEQ: ("-sl", "--seq_length"),
}
_PATHS = {
    "checkpoint.pretrained_checkpoint": "--pretrained_checkpoint",
    "checkpoint.save": "--save_dir",
    "checkpoint.load": "--load_dir",
}
_OTHER_FLAGS = ("--recipe", "--mode", "--peft_scheme", "--dataset", "--packed_sequence")
_PRETRAINING_DATASETS = ("mock", "megatron-indexed", "llm-pretrain", "llm-pretrain-mock")
_PACKING = "dataset.offline_packing_specs"


def read_run_recipe(launch: Launch) -> list[Draft] | None:
    named = _recipe_name(launch)
    if named is None:
        return None
    mode = launch.text("--mode", "--peft_scheme")
    draft = bridge.start(launch, named, {"peft_scheme": Value(mode)} if mode in ("lora", "dora") else {})
    if draft.lacks_base and mode:  # the launcher passes the scheme only to recipes that take one
        draft = bridge.start(launch, named)
    if file := launch.option(*CONFIG_FLAGS):  # only a team's own launcher takes one
        draft = apply_file(draft, launch, file.values[0])
    hardware.put_hardware(draft, launch)
    if launch.name in _SUBMITTERS:
        hardware.put_sizes(draft, _submitted_sizes(launch))
    base = View(draft.recipe())
    gpus = _benchmark_gpus(str(named.data), draft, launch)
    _choose_dataset(draft, launch, base)
    given = bridge.apply_flags(draft, launch, _FLAGS)
    bridge.apply_schedule_flags(draft, launch)
    _apply_paths(draft, launch)
    is_stock = launch.name in ("run_recipe.py", *_SUBMITTERS)
    given |= bridge.apply_overrides(draft, launch, on_recipe=is_stock)
    _refit_pipeline(draft, launch, str(named.data), given)
    if gpus and "_bf16_" in str(named.data) and "optimizer.use_precision_aware_optimizer" not in given:
        bridge.prefer_precision_aware(draft)
    if gpus and keys.GBS not in given:
        bridge.rescale_batch(draft, launch, base, gpus)
    if is_stock:
        _synchronise(draft, given)
    else:
        _name_own_flags(draft, launch)
    _refuse_unknown_flags(draft, launch)
    allow_for_unknown_words(draft, launch)
    bridge.give_editor(draft, launch, _FLAGS, flags_win=False)
    return [draft]


def _apply_paths(draft: Draft, launch: Launch) -> None:
    for key, name in _PATHS.items():
        if option := launch.option(name):
            word = option.values[0]
            draft.settings[key] = option.setting(
                word.chars if word.known else Unknown(word.reason), draft.span.path
            )


def _name_own_flags(draft: Draft, launch: Launch) -> None:
    """What a team's launcher makes of its own flags cannot be told without following it."""
    numbers = {**_FLAGS, **bridge.STEP_FLAGS, **bridge.RATE_FLAGS}
    applied = {*_OTHER_FLAGS, *CONFIG_FLAGS, *_PATHS.values()}.union(*numbers.values())
    if own := [option.name[:60] for option in launch.options if option.name and option.name not in applied]:
        draft.unchecked.append(f"{series(own[:4], 'and')} not applied: {launch.name} was not followed")


def _recipe_name(launch: Launch) -> Value | None:
    ours = launch.name == "run_recipe.py" or launch.name in _SUBMITTERS
    if option := launch.option("--recipe"):
        name = option.values[0]
        dotted = any(one.name.startswith(("model.", "train.")) for one in launch.overrides)
        if not (
            launch.name == "run_recipe.py" or name.chars.endswith("_config") or (dotted and not name.known)
        ):
            return None
    elif ours and (option := launch.option("--model")) and (mode := launch.option("--mode")):
        task = mode.values[0]
        task = plain("peft") if task.chars in ("lora", "dora") else task
        name = option.values[0] + plain("_") + task + plain("_config")
    else:
        return None
    return option.setting(name.chars if name.known else Unknown(name.reason), launch.source.path)


def _benchmark_gpus(name: str, draft: Draft, launch: Launch) -> int | None:
    """The GPU count in the name of one of Bridge's `perf_recipes`."""
    match = re.search(r"_([1-9]\d{0,5})gpu_", name)
    if match is None or not draft.base.startswith(name):
        return None

    from parlint.load.python import find_recipe

    found = find_recipe(name, "", launch.source.path, launch.workspace, {})
    return int(match[1]) if found and "perf_recipes" in found.span.path else None


def _submitted_sizes(launch: Launch) -> dict[str, Size]:
    nodes, per_node = (
        launch.option("--nodes"),
        launch.option("--gpus-per-node", "--gpus_per_node", "--devices"),
    )
    found = {keys.NODES: Size(1, per_node), keys.GPUS_PER_NODE: size(per_node)} if per_node else {}
    return found | ({keys.NODES: size(nodes)} if nodes else {})


def _choose_dataset(draft: Draft, launch: Launch, base: View) -> None:
    """`--dataset` replaces the recipe's with one as long as the model."""
    if launch.option("--dataset") or any(option.name == "--packed_sequence" for option in launch.options):
        length, reason = base.recipe.value(keys.SEQ), "the launcher chooses the dataset"
        draft.clear(keys.DATASET)
        bridge.derive(draft, keys.DATA_SEQ, length.data, length)
        if launch.text("--dataset") in _PRETRAINING_DATASETS:
            bridge.derive(draft, keys.DATASET, "GPTDatasetConfig")
        else:
            draft.gaps[keys.DATASET] = reason


def _refit_pipeline(draft: Draft, launch: Launch, name: str, given: Mapping[str, Value]) -> None:
    """`sync_model_pipeline_layout`: after a change of PP or VPP, a split that no longer fits is redone."""
    if draft.release.bridge < (0, 6) or keys.LAYOUT in given or not given.keys() & {keys.PP, keys.VPP}:
        return
    if bridge.REBUILDS_LAYOUT["run_recipe"].search(name):
        bridge.derive(draft, keys.LAYOUT, Unknown("the launcher rebuilds it for the new PP", (None,)))
        return
    edges = [
        key
        for key in (keys.FIRST_STAGE, keys.LAST_STAGE)
        if draft.settings.get(key, Value(None)).data is not None
    ]
    if keys.PP not in given or set(edges) <= given.keys():
        return
    fits = launch.resolved(draft).attempt(lambda view: _edges_fit(view, edges))
    for key in set(edges) - given.keys() if not fits else ():
        bridge.derive(
            draft, key, None if fits is False else Unknown("the launcher may clear it"), given[keys.PP]
        )


def _edges_fit(view: View, edges: list[str]) -> bool:
    stages, layers = view[keys.PP] - len(edges), view[keys.LAYERS] - sum(view[key] for key in edges)
    return bool(stages == layers == 0 or (stages > 0 and layers > 0 and layers % stages == 0))


def _synchronise(draft: Draft, given: Mapping[str, Value]) -> None:
    """The settings that the launcher brings into line with others."""
    view = View(draft.recipe())
    length = view.recipe.value(keys.DATA_SEQ)
    if draft.release.bridge < (0, 4):
        return
    if length.data is not None and length.data != view.get(keys.SEQ):
        if keys.DATA_SEQ not in draft.settings and keys.SEQ in given:
            make_unknown(draft, keys.SEQ, "the launcher copies dataset.seq_length over it")
        else:
            draft.settings[keys.SEQ] = length._replace(spelling=length.spelling or keys.DATA_SEQ)
        if keys.SEQ in given:
            reason = f"the launcher copies dataset.seq_length ({length.data}) over it"
            bridge.overwritten(draft, keys.SEQ, given[keys.SEQ], reason, "set dataset.seq_length instead")
    if draft.release.bridge < (0, 6):
        return
    context = view.get(keys.CP)
    if context != 1 and "GPTDatasetConfig" not in str(view.get(keys.DATASET)):
        for key, data in (("model.calculate_per_token_loss", True), ("ddp.average_in_collective", False)):
            bridge.derive(draft, key, data if context else Unknown("the launcher sets it under CP", (data,)))
    if view.get("dataset.enable_offline_packing"):
        bridge.derive(draft, f"{_PACKING}.packed_sequence_size", length.data, length)
        multiple = view.attempt(_packing_multiple)
        bridge.derive(draft, f"{_PACKING}.pad_seq_to_mult", multiple or Unknown("the launcher aligns it"))


def _packing_multiple(view: View) -> int:
    own, splits = view.get(f"{_PACKING}.pad_seq_to_mult"), view[keys.SP]
    needed = sizes.packing_multiple(view[keys.CP], view[keys.TP] if splits else 1, splits)
    return lcm(own if isinstance(own, int) and own else 1, needed)


def _refuse_unknown_flags(draft: Draft, launch: Launch) -> None:
    """The flags changed with every release, so only the tree's own copy of the launcher can tell."""
    if launch.name != "run_recipe.py" or "allow_abbrev=False" not in launch.entry_text:
        return
    known = set(re.findall(r"""["'](--?[A-Za-z][\w-]*)["']""", launch.entry_text)) | {"-h", "--help"}
    for option in launch.options:
        if option.name and option.word.known and option.name not in known:
            longer = sorted(name for name in known if name.startswith(option.name))
            meant = next(iter(longer), None) or suggest(option.name, known)
            draft.remarks.append(
                Finding(
                    f"{option.name} is not a flag of {launch.name}",
                    [key for key, names in _FLAGS.items() if meant in names],
                    f"did you mean {meant}?" if meant else "set it as section.key=value",
                    severity=Severity.ERROR,
                    span=option.word.span,
                    rule=rule_names.UNKNOWN_KEY,
                )
            )
