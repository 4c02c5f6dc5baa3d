"""Sizes of the process groups and of the batch.

The attention grid and the expert grid share the same GPUs. DP and the number of microbatches are
fractions in an illegal layout, so that `diff` can step through one.
"""

from __future__ import annotations

from math import lcm
from typing import TYPE_CHECKING

from parlint.recipe import keys
from parlint.recipe.derived import derived

if TYPE_CHECKING:
    from parlint.recipe.view import View


def attention_grid(view: View) -> int:
    return int(view[keys.TP] * view[keys.PP] * view[keys.CP])


def expert_grid(view: View) -> int:
    return int(view[keys.ETP] * view[keys.EP] * view[keys.PP])


@derived
def min_gpus(view: View) -> int:
    return lcm(attention_grid(view), expert_grid(view))


@derived
def data_parallel(view: View) -> float:
    return float(view[keys.GPUS] / attention_grid(view))


@derived
def expert_data_parallel(view: View) -> float:
    return float(view[keys.GPUS] / expert_grid(view))


@derived
def microbatches(view: View) -> float:
    """Per step and pipeline."""
    return float(view[keys.GBS] * attention_grid(view) / (view[keys.MBS] * view[keys.GPUS]))


@derived
def sequence_length(view: View) -> int:
    """The length of a training sample: the dataset's where that is known, else the model's."""
    if view.recipe.value(keys.DATA_SEQ).known and view.known(keys.DATA_SEQ):
        return int(view[keys.DATA_SEQ])
    return int(view[keys.SEQ])


def bubble(view: View) -> float:
    """The share of a step for which a pipeline of even stages stands idle."""
    filling = view[keys.PP] - 1
    return float(filling / ((view[keys.VPP] or 1) * microbatches(view) + filling))


def packing_multiple(cp: int, tp: int, sequence_parallel: bool) -> int:
    """What each packed sample must be padded to a multiple of, for CP and SP to split it."""
    return lcm(2 * cp if cp > 1 else 1, cp * tp if sequence_parallel else 1)
