"""The tokens of one microbatch on one GPU, and what the config does about their activations."""

from __future__ import annotations

from typing import NamedTuple

from parlint.memory.formats import element_bytes
from parlint.memory.settings import fraction, names, number
from parlint.recipe import keys, sizes
from parlint.recipe.derived import derived
from parlint.recipe.view import View


class Batch(NamedTuple):
    tokens: float
    """After CP."""
    own_tokens: float
    """After SP as well: what the norms, the dropouts and the router see."""
    hidden: float
    """The bytes of one hidden state for `own_tokens`."""


@derived
def batch(view: View) -> Batch:
    packed = number(view, "packing.tokens") if view["packing.enabled"] else 0
    tokens = (packed or view[keys.MBS] * sizes.sequence_length(view)) / view[keys.CP]
    own = tokens / view[keys.TP] if view[keys.SP] else tokens
    return Batch(tokens, own, own * view[keys.HIDDEN] * element_bytes(view))


class Savings(NamedTuple):
    recomputed: frozenset[str]
    """The modules under selective recompute."""
    offloaded: frozenset[str]
    """The modules whose input fine-grained offloading moves to the host."""
    offload_share: float
    smallest_offload: float
    """In elements."""


@derived
def savings(view: View) -> Savings:
    recomputed = frozenset({"moe"} if view["model.moe_layer_recompute"] else ())
    if view[keys.RECOMPUTE] == "selective":
        unset = view[keys.RECOMPUTE_MODULES] is None
        recomputed |= {"core_attn"} if unset else names(view, keys.RECOMPUTE_MODULES)
    if not view["model.fine_grained_activation_offloading"]:
        return Savings(recomputed, frozenset(), 0, 0)
    offloaded = names(view, "model.offload_modules")
    if "fused_group_mlp" in offloaded:
        offloaded |= {"expert_fc1", "moe_act"}
    given = view.recipe.value("model.min_offloaded_tensor_size").known
    smallest = number(view, "model.min_offloaded_tensor_size") if given else 1 << 20
    return Savings(recomputed, offloaded, fraction(view, "model.activation_offload_fraction"), smallest)
