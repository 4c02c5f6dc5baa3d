"""One layer on one rank: its parameters by pool, and its activations for one microbatch."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from parlint.memory import mixers, mlps
from parlint.memory.adapters import adapters, is_frozen
from parlint.memory.formats import quantization
from parlint.memory.items import Amounts, Item, add
from parlint.memory.settings import architecture_fact, number
from parlint.memory.shapes import Shape, shape
from parlint.memory.state import Pool
from parlint.memory.tape import Tape
from parlint.recipe import keys
from parlint.recipe.blocks import Block, Part, blocks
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
Dimensions = tuple[float, float]


class Layer(NamedTuple):
    params: Params
    matrices: frozenset[Dimensions]
    """The distinct shapes of its trained weights."""
    kept: Amounts
    whole: float
    """Its activations with nothing recomputed or offloaded."""
    rebuilt: float
    scratch: float
    """With `rebuilt`, what the fullest moment of its backward pass holds above `kept`."""


def plain_pool(view: View) -> Pool:
    """For embeddings, norms and biases."""
    return Pool(expert=False, matrix=False, quantized=False, trained=not is_frozen(view))


def weigh(view: View, whole: Shape, quantized: bool) -> tuple[Params, frozenset[Dimensions]]:
    """One rank's share of a shape, and the dimensions of its trained matrices."""
    lora, plain, tp = adapters(view), plain_pool(view), view[keys.TP]
    params, dimensions = {plain: whole.replicated + whole.sharded / tp}, set()
    for matrix in whole.matrices:
        routed = matrix.routed
        ranks = view[keys.ETP] if routed else tp
        copies = number(view, keys.EXPERTS) / view[keys.EP] if routed else 1
        pool = Pool(routed, True, quantized, plain.trained)
        params[pool] = params.get(pool, 0) + copies * matrix.size(ranks)
        if matrix.bias:
            add(params, {plain._replace(expert=routed): copies * matrix.bias_size(ranks)})
        if plain.trained:
            dimensions.add((matrix.inputs / (ranks if matrix.split == "row" else 1), matrix.size(ranks)))
        elif lora and lora.wrap(matrix):
            size = lora.size(matrix, ranks) * (1 if lora.shared_by_experts else copies)
            add(params, {Pool(routed, True, False, True): size})
    return params, frozenset(dimensions)


class Layers:
    """Works out each kind of part once. `load` is the busiest expert rank's tokens over an even share."""

    def __init__(self, view: View, load: float) -> None:
        self._view = view
        self._load = load
        self._parts: dict[tuple[Part, bool], tuple[Params, frozenset[Dimensions], Tape]] = {}
        self._layers: dict[tuple[Block, bool], Layer] = {}
        self._unexplained = architecture_fact(view, "extra_params") / len(blocks(view)) / view[keys.TP]

    def __getitem__(self, kind: tuple[Block, bool]) -> Layer:
        """The layer with these parts, quantized or not."""
        if kind not in self._layers:
            self._layers[kind] = self._layer(*kind)
        return self._layers[kind]

    def _part(self, part: Part, quantized: bool) -> tuple[Params, frozenset[Dimensions], Tape]:
        if (part, quantized) not in self._parts:
            view = self._view
            tape = Tape(view, quantization(view) if quantized else None, self._load)
            _PARTS[part][1](tape, shape(view, part))
            self._parts[part, quantized] = (*weigh(view, shape(view, part), quantized), tape)
        return self._parts[part, quantized]

    def _layer(self, block: Block, quantized: bool) -> Layer:
        params: Params = {plain_pool(self._view): self._unexplained}
        matrices: frozenset[Dimensions] = frozenset()
        kept: Amounts = {}
        whole = rebuilt = scratch = 0.0
        for part in filter(None, block):
            own, dimensions, tape = self._part(part, quantized)
            add(params, own)
            matrices |= dimensions
            kept[_PARTS[part][0]] = tape.kept
            whole += tape.whole
            # The backward pass has freed this part by the time it reaches the one before.
            if tape.whole - tape.kept + tape.scratch >= rebuilt + scratch - tape.kept:
                rebuilt, scratch = tape.whole - tape.kept, tape.scratch
            else:
                rebuilt, scratch = max(0, rebuilt - tape.kept), scratch - max(0, tape.kept - rebuilt)
        return Layer(params, matrices, kept, whole, rebuilt, scratch)
