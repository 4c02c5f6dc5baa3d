"""Where each process group lies in the cluster, after Core's `RankGenerator`.

Ranks are consecutive within a node. Fastest first, dense layers order them TP, CP, DP, PP and experts
ETP, EP, EDP, PP. `dist.use_tp_pp_dp_mapping` swaps the last two.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias

from parlint.recipe import keys, sizes
from parlint.recipe.gpus import node_size, nvlink_domain

if TYPE_CHECKING:
    from parlint.recipe.view import View

Axis: TypeAlias = Literal["TP", "CP", "DP", "PP", "ETP", "EP", "EDP"]

PP_BEFORE_DP = "dist.use_tp_pp_dp_mapping"
_KEYS = {"TP": keys.TP, "CP": keys.CP, "PP": keys.PP, "ETP": keys.ETP, "EP": keys.EP}


def group_size(view: View, axis: Axis) -> float:
    """DP and EDP are fractions in an illegal layout."""
    if axis == "DP":
        return sizes.data_parallel(view)
    if axis == "EDP":
        return sizes.expert_data_parallel(view)
    return float(view[_KEYS[axis]])


def group_stride(view: View, axis: Axis) -> float:
    """The distance between neighbouring ranks of a group."""
    faster: tuple[Axis, ...]
    if axis in ("TP", "ETP"):
        faster = ()
    elif axis in ("CP", "EP"):
        faster = ("TP",) if axis == "CP" else ("ETP",)
    else:
        faster = ("ETP", "EP") if axis == "EDP" else ("TP", "CP")
        if view[PP_BEFORE_DP] != (axis == "PP"):
            faster += ("DP",) if axis == "PP" else ("PP",)
    stride = 1.0
    for other in faster:
        stride *= group_size(view, other)
    return stride


def group_span(view: View, axis: Axis) -> int:
    """How many consecutive ranks hold whole groups of this axis."""
    return max(1, round(group_stride(view, axis) * group_size(view, axis)))


def leaves_domain(view: View, axis: Axis) -> bool:
    """Whether some group has ranks in more than one NVLink domain."""
    return _crosses(view, axis, nvlink_domain(view))


def island_size(view: View) -> int:
    """How many GPUs reach each other without the network: a node, or an NVLink rack."""
    return max(nvlink_domain(view), node_size(view))


def uses_network(view: View, axis: Axis) -> bool:
    """Whether some group has ranks on more than one island."""
    return _crosses(view, axis, island_size(view))


def _crosses(view: View, axis: Axis, gpus: int) -> bool:
    if group_size(view, axis) <= 1:
        return False
    span = group_span(view, axis)
    return span > gpus or (gpus % span != 0 and view[keys.GPUS] > gpus)
