"""What the framework fills in or quietly changes before it checks a config."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from parlint.recipe import keys, precision
from parlint.recipe.dialect import Trait
from parlint.recipe.layout import layout_stages, pattern

if TYPE_CHECKING:
    from parlint.recipe.view import View

Repair = Callable[["View"], Any]


def _sequence_parallel(view: View) -> bool:
    if view.has(Trait.DROPS_IDLE_SP) and view.get(keys.TP) == 1:
        return False
    return bool(view.declared(keys.SP)) and (not view.has(Trait.DROPS_IDLE_SP) or view[keys.TP] > 1)


def _expert_tp(view: View) -> Any:
    if (size := view.declared(keys.ETP)) is not None:
        return size
    if view.get(keys.TP) == 1 or (view.has(Trait.ETP_ONE_UNDER_EP) and view[keys.EP] > 1):
        return 1
    return view[keys.TP]


def _virtual_pipeline(view: View) -> Any:
    size = view.declared(keys.VPP)
    if size == 1 and view.has(Trait.DROPS_VPP_OF_ONE):
        size = None
    if size is None and (stages := layout_stages(view)) and len(stages) >= 2 * view[keys.PP]:
        return len(stages) // view[keys.PP]
    return size


def _layers(view: View) -> Any:
    if not (layers := view.declared(keys.LAYERS)) and (hybrid := pattern(view)):
        return len(hybrid.layers)
    return layers


def _unless_set(key: str, fallback: Repair) -> tuple[str, Repair]:
    return key, lambda view: view.declared(key) or fallback(view)


def _either(name: str) -> dict[str, Repair]:
    """A switch in both `optimizer` and `ddp`: Bridge turns both on if either is."""
    pair = (f"optimizer.{name}", f"ddp.{name}")

    def repair(view: View) -> bool:
        view.reads.update(pair)
        return any(view.recipe.value(key).data is True for key in pair) or any(map(view.declared, pair))

    return dict.fromkeys(pair, repair)


REPAIRS: dict[str, Repair] = {
    **{key: partial(precision.after_precision, key=key) for key in precision.overwritten_keys()},
    **_either("use_distributed_optimizer"),
    **_either("overlap_param_gather"),
    keys.SP: _sequence_parallel,
    keys.ETP: _expert_tp,
    keys.VPP: _virtual_pipeline,
    keys.LAYERS: _layers,
    **dict(
        [
            _unless_set(keys.KV_GROUPS, lambda view: view[keys.HEADS]),
            _unless_set(keys.HEAD_SIZE, lambda view: view[keys.HIDDEN] // view[keys.HEADS]),
            _unless_set(keys.FFN, lambda view: 4 * view[keys.HIDDEN]),
            _unless_set(keys.EXPERT_FFN, lambda view: view[keys.EXPERTS] and view[keys.FFN]),
            _unless_set("model.microbatch_group_size_per_vp_stage", lambda view: view[keys.PP]),
        ]
    ),
}
