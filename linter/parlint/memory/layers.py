"""One layer on one rank: its parameters by pool, and its activations for one microbatch."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from parlint.memory import mixers, mlps
from parlint.memory.adapters import adapters, is_frozen
from parlint.memory.formats import quantization
from parlint.memory.items import Item, add
from parlint.memory.settings import architecture_fact, number
from parlint.memory.shapes import Shape, shape
from parlint.memory.state import Pool
from parlint.memory.tape import Tape
from parlint.recipe import keys
from parlint.recipe.blocks import Block, Part, blocks
from parlint.recipe.derived import derived
from parlint.recipe.view import View

_PARTS: dict[Part, tuple[Item, Callable[[Tape, Shape], None]]] = {
    Part.ATTENTION: (Item.ATTENTION, mixers.attention),
    Part.MLA: (Item.ATTENTION, mixers.latent_attention),
    Part.MAMBA: (Item.MAMBA, mixers.mamba),
    Part.DELTA_NET: (Item.DELTA_NET, mixers.delta_net),
    Part.MLP: (Item.MLP, mlps.mlp),
    Part.MOE: (Item.MOE, mlps.moe),
}

Params = dict[Pool, float]
Kind = tuple[Block, bool]
"""A layer's parts, and whether it is quantized."""


class Weights(NamedTuple):
    params: Params
    matrices: frozenset[tuple[float, float]]
    """The inputs and the size of each distinct shape of trained weight."""


class Branch(NamedTuple):
    item: Item
    weights: Weights
    tape: Tape


class Layer(NamedTuple):
    branches: tuple[Branch, ...]
    params: Params
    whole: float
    """Its activations with nothing recomputed or offloaded."""


@derived
def plain_pool(view: View) -> Pool:
    """For embeddings, norms and biases."""
    return Pool(expert=False, matrix=False, quantized=False, trained=not is_frozen(view))


def weigh(view: View, whole: Shape, quantized: bool) -> Weights:
    """One rank's share of a shape, with its adapters."""
    lora, plain, tp = adapters(view), plain_pool(view), view[keys.TP]
    params, matrices = {plain: whole.replicated + whole.sharded / tp}, set()
    for matrix in whole.matrices:
        routed = matrix.routed
        ranks = view[keys.ETP] if routed else tp
        copies = number(view, keys.EXPERTS) / view[keys.EP] if routed else 1
        pool, size = Pool(routed, True, quantized, plain.trained), matrix.size(ranks)
        params[pool] = params.get(pool, 0) + copies * size
        if matrix.bias:
            add(params, {Pool(routed, False, False, plain.trained): copies * matrix.bias_size(ranks)})
        if plain.trained:
            matrices.add((matrix.inputs / (ranks if matrix.split == "row" else 1), size))
        elif lora and lora.wrap(matrix):
            wrapped = 1 if lora.shared_by_experts else copies
            add(params, {Pool(routed, True, False, True): wrapped * lora.size(matrix, ranks)})
    return Weights(params, frozenset(matrices))


class Layers(dict[Kind, Layer]):
    """Works out each kind of layer on first use. `load` is an expert rank's tokens over an even share."""

    def __init__(self, view: View, load: float) -> None:
        self._view = view
        self._load = load
        self._branches: dict[tuple[Part, bool], Branch] = {}
        # Weights that the catalogue knows of and no setting describes are spread over the layers.
        self._unexplained = architecture_fact(view, "extra_params") / len(blocks(view)) / view[keys.TP]

    def __missing__(self, kind: Kind) -> Layer:
        block, quantized = kind
        branches = tuple(self._branch(part, quantized) for part in block if part)
        params = {Pool(False, True, quantized, plain_pool(self._view).trained): self._unexplained}
        for branch in branches:
            add(params, branch.weights.params)
        self[kind] = Layer(branches, params, sum(branch.tape.whole for branch in branches))
        return self[kind]

    def _branch(self, part: Part, quantized: bool) -> Branch:
        if (part, quantized) not in self._branches:
            view, (item, record) = self._view, _PARTS[part]
            tape = Tape(view, quantization(view) if quantized else None, self._load)
            record(tape, whole := shape(view, part))
            self._branches[part, quantized] = Branch(item, weigh(view, whole, quantized), tape)
        return self._branches[part, quantized]
