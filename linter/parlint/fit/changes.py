"""From a plan to the settings that carry it out in one config."""

from __future__ import annotations

from parlint.core.values import Data
from parlint.estimate.model.settings import given
from parlint.fit.outside_step import lighter_phases
from parlint.fit.plan import CP_KIND, DISTRIBUTED, Plan, can_set, cp_hierarchy
from parlint.fit.splits import split
from parlint.fit.vetting import Vetting
from parlint.recipe import keys, sizes
from parlint.recipe.view import View

_PACKING = ("dataset.offline_packing_specs", "dataset.packed_sequence_specs")
_PADDING = "pad_seq_to_mult"


def changed_settings(view: View, own: Plan, plan: Plan, vetting: Vetting) -> dict[str, Data] | None:
    """What must change for a config whose plan is `own` to follow `plan`. None if the dialect lacks any."""
    if (wanted := _wanted(view, own, plan, vetting)) is None:
        return None
    values = _not_yet_so(view, wanted)
    brought: tuple[str, ...] = ()
    if keys.RECOMPUTE in values and plan.recompute.method != "block":
        brought = (keys.RECOMPUTE_METHOD, keys.RECOMPUTE_LAYERS)  # where recompute is only a switch
    if not all(can_set(view, key) or key in brought for key in values):
        return None
    return {**values, **companions(view, plan)} if plan.grid != own.grid or keys.SP in values else values


def companions(view: View, plan: Plan) -> dict[str, Data]:
    """The settings that must follow a plan's CP and SP."""
    grid = plan.grid
    values = cp_hierarchy(view, grid.cp)
    if grid.cp > 1 and view["model.softmax_type"] != "vanilla":  # only a2a supports attention sinks
        values[CP_KIND] = "a2a"
    elif grid.cp > 1 and view["model.experimental_attention_variant"] == "dsa":
        values[CP_KIND] = "allgather"
    values = {key: data for key, data in new_values(view, values).items() if can_set(view, key)}
    multiple = sizes.packing_multiple(grid.cp, grid.tp, plan.sequence_parallel)
    for section in _PACKING:
        packed, padding = given(view, f"{section}.packed_sequence_size"), given(view, f"{section}.{_PADDING}")
        padding = padding if isinstance(padding, int) and padding > 0 else 1
        if isinstance(packed, int) and packed > 0 and padding % multiple:
            values[f"{section}.{_PADDING}"] = multiple
    return values


def new_values(view: View, values: dict[str, Data]) -> dict[str, Data]:
    """Those that the config does not have yet."""
    return {key: data for key, data in values.items() if _differs(view, key, data)}


def _wanted(view: View, own: Plan, plan: Plan, vetting: Vetting) -> dict[str, Data] | None:
    wanted = {**vetting.repairs, **lighter_phases(view, plan), **plan.grid.values}
    wanted |= {keys.SP: plan.sequence_parallel, keys.MBS: plan.micro_batch}
    if plan.budget != own.budget:
        wanted[keys.TOKEN_BUDGET] = plan.budget
    if (plan.grid.pp, plan.vpp) != (own.grid.pp, own.vpp) or vetting.split_is_broken:
        if (placing := split(view, plan.grid.pp, plan.vpp)) is None:
            return None
        wanted.update(placing)
    if plan.recompute != own.recompute:
        wanted.update(plan.recompute.values)
    if plan.distributed_optimizer != own.distributed_optimizer:
        wanted.update((key, True) for key in DISTRIBUTED if can_set(view, key))
    return wanted


def _not_yet_so(view: View, wanted: dict[str, Data]) -> dict[str, Data]:
    """SP and ETP may follow from the other changes, so they are compared after those."""
    values = {
        key: data
        for key, data in wanted.items()
        if key not in (keys.SP, keys.ETP) and _differs(view, key, data)
    }
    after = View(view.recipe.with_values(values), assuming=True)
    if after[keys.SP] != wanted[keys.SP]:
        values[keys.SP] = wanted[keys.SP]
    if view[keys.EXPERTS] and after[keys.ETP] != wanted[keys.ETP]:
        values[keys.ETP] = wanted[keys.ETP]
    return values


def _differs(view: View, key: str, data: Data) -> bool:
    return view.attempt(lambda view: view.declared(key)) != data
