"""One virtual stage: its layers under full recompute or offloading, with the embedding, MTP and the loss."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from parlint.memory.batch import batch
from parlint.memory.formats import element_bytes, quantization
from parlint.memory.items import Amounts, Item, add
from parlint.memory.layers import Dimensions, Layer, Layers, Params, plain_pool, weigh
from parlint.memory.loss import loss
from parlint.memory.settings import number
from parlint.memory.shapes import mtp_shape, norm_size, position_size
from parlint.recipe import keys
from parlint.recipe.assumptions import embedding_rows
from parlint.recipe.blocks import Block, mtp_blocks
from parlint.recipe.pipeline import Chunk, mtp_layers
from parlint.recipe.view import View

Kind = tuple[Block, bool]
"""A layer's parts, and whether it is quantized."""

# What a depth of MTP saves besides its layer, in hidden states: the next token's embedding, the two
# normed halves that it projects, and its final norm's input and output.
_MTP_STATES = 5


def has_final_norm(view: View, chunk: Chunk) -> bool:
    """`has_final_layernorm_in_this_stage`: with MTP it follows the last layer, and otherwise the loss."""
    if not mtp_layers(view):
        return chunk.loss
    return chunk.layers > 0 and chunk.first_layer + chunk.layers == view[keys.LAYERS]


class Contents:
    """Activations are bytes for one microbatch."""

    def __init__(self, view: View, layers: Layers, chunk: Chunk, kinds: Sequence[Kind]) -> None:
        self._view = view
        self._layers = layers
        self._hidden = batch(view).hidden
        self.params: Params = {}
        self.matrices: set[Dimensions] = set()
        self.largest_layer = 0.0
        """In parameters."""
        self.tables = 0.0
        """The parameters of its embedding and output layer."""
        self.kept: Amounts = {}
        self.extra: Amounts = {}
        """What the fullest moment of its own passes holds above `kept`. An amount already freed is negative."""
        self._add_weights(kinds)
        self._add_activations(kinds)
        if has_final_norm(view, chunk):
            add(self.params, {plain_pool(view): norm_size(view, view[keys.HIDDEN])})
        if chunk.mtp:
            self._add_mtp(chunk.mtp)
        if chunk.embedding or chunk.mtp or chunk.loss:
            self._add_ends(chunk)
        self.total_kept = sum(self.kept.values())
        self.total_extra = sum(self.extra.values())

    def _add_weights(self, kinds: Sequence[Kind], times: int = 1) -> None:
        for kind, count in Counter(kinds).items():
            layer = self._layers[kind]
            add(self.params, layer.params, count * times)
            self.matrices |= layer.matrices
            self.largest_layer = max(self.largest_layer, sum(layer.params.values()))

    def _consider(self, extra: Amounts) -> None:
        if sum(extra.values()) > sum(self.extra.values()):
            self.extra = extra

    def _add_activations(self, kinds: Sequence[Kind]) -> None:
        view, saved = self._view, 0
        if view[keys.RECOMPUTE] == "full":
            size = int(number(view, keys.RECOMPUTE_LAYERS, 1)) or 1
            saved, size = (size, 1) if view[keys.RECOMPUTE_METHOD] == "block" else (len(kinds), size)
            self._checkpoint(kinds[:saved], size, freed=self._store(kinds[saved:]))
        elif view["model.cpu_offloading"] and view["model.cpu_offloading_activations"]:
            saved = int(number(view, "model.cpu_offloading_num_layers"))
            freed = self._store(kinds[saved:])
            for kind in set(kinds[:saved]):  # one layer comes back while the one after it runs
                layer = self._layers[kind]
                self._consider({Item.REBUILT: 2 * layer.whole - freed, Item.BACKWARD: layer.scratch})
        else:
            self._store(kinds)

    def _store(self, kinds: Sequence[Kind], times: int = 1) -> float:
        """Keep these layers' activations, and return their size."""
        stored = 0.0
        for kind, count in Counter(kinds).items():
            layer = self._layers[kind]
            add(self.kept, layer.kept, count * times)
            stored += count * times * sum(layer.kept.values())
        freed = 0.0
        for kind in reversed(kinds[-_LAST_LAYERS:]):
            layer = self._layers[kind]
            self._consider(_backward(layer, layer.rebuilt, freed))
            freed += sum(layer.kept.values())
        return stored

    def _checkpoint(self, kinds: Sequence[Kind], size: int, freed: float = 0, times: int = 1) -> None:
        """Keep the input of each group of `size` layers, and rebuild one group at a time (`recompute.py`)."""
        groups = [tuple(kinds[start : start + size]) for start in range(0, len(kinds), size)]
        each = self._hidden / (self._view[keys.TP] if self._view["model.distribute_saved_activations"] else 1)
        add(self.kept, {Item.CHECKPOINTS: times * len(groups) * each})
        for group in set(groups):
            whole = sum(self._layers[kind].whole for kind in group)
            self._consider(_backward(self._layers[group[-1]], whole, freed))

    def _add_mtp(self, depths: int) -> None:
        """`transformer/multi_token_prediction.py`. Only the uniform method recomputes it."""
        view = self._view
        quantized = quantization(view) is not None and not view["model.keep_mtp_in_bf16"]
        kinds = [(block, quantized) for block in mtp_blocks(view)]
        copies = 1 if view["model.mtp_use_repeated_layer"] else depths
        params, matrices = weigh(view, mtp_shape(view), quantized)
        add(self.params, params, copies)
        self.matrices |= matrices
        self._add_weights(kinds, copies)
        add(self.kept, {Item.ENDS: depths * _MTP_STATES * self._hidden})
        if view[keys.RECOMPUTE] == "full" and view[keys.RECOMPUTE_METHOD] != "block":
            self._checkpoint(kinds, len(kinds) or 1, times=depths)
        else:
            self._store(kinds, depths)

    def _add_ends(self, chunk: Chunk) -> None:
        """With tied embeddings or MTP, a later stage has its own copy of the table (`language_module.py`)."""
        view, hidden = self._view, self._view[keys.HIDDEN]
        plain, table = plain_pool(view), embedding_rows(view) * hidden / view[keys.TP]
        embeds = chunk.embedding or chunk.mtp > 0
        tied = embeds and view["model.share_embeddings_and_output_weights"]
        self.tables = table * (embeds + (chunk.loss and not tied))
        positions = position_size(view) if embeds else 0
        add(self.params, {plain: self.tables + positions})
        gradient = table * element_bytes(view) * plain.trained
        if chunk.embedding and number(view, "model.hidden_dropout"):
            add(self.kept, {Item.ENDS: self._hidden / element_bytes(view)})
        if chunk.loss:
            self._add_loss(gradient)
        if chunk.embedding:  # its backward pass comes last, and builds a dense gradient
            self._consider(
                {Item.BACKWARD: gradient * (2 if tied and chunk.loss else 1) - sum(self.kept.values())}
            )

    def _add_loss(self, gradient: float) -> None:
        view, (_, logits, kept, peak) = self._view, loss(self._view)
        heads = 1 + mtp_layers(view)
        add(self.kept, {Item.ENDS: 2 * self._hidden, Item.LOGITS: heads * logits * kept})
        add(self.extra, {Item.LOGITS: -heads * logits * kept})
        if view["model.gradient_accumulation_fusion"] and gradient:
            self.matrices.add((view[keys.HIDDEN], gradient / element_bytes(view)))
            gradient = 0
        inputs = batch(view).tokens * view[keys.HIDDEN] * element_bytes(view)
        self._consider({Item.CROSS_ENTROPY: logits * (peak - kept)})
        self._consider({Item.LOGITS: logits * (element_bytes(view) - kept), Item.BACKWARD: inputs + gradient})


_LAST_LAYERS = 4


def _backward(layer: Layer, rebuilt: float, freed: float) -> Amounts:
    return {Item.REBUILT: max(0, rebuilt - freed), Item.BACKWARD: layer.scratch - max(0, freed - rebuilt)}
