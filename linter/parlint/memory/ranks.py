"""What one pipeline rank holds between steps and at its fullest."""

from __future__ import annotations

from collections.abc import Hashable
from math import ceil
from typing import NamedTuple

from parlint.memory.batch import batch
from parlint.memory.chunks import Contents
from parlint.memory.formats import element_bytes, quantization
from parlint.memory.items import Amounts, Item, add
from parlint.memory.layers import Layers, Params
from parlint.memory.loss import deferred_microbatches, loss
from parlint.memory.schedule import Moment, Schedule, fullest_moment
from parlint.memory.settings import number
from parlint.memory.state import Pool, Rates, fsdp_level, rates
from parlint.recipe import sizes
from parlint.recipe.blocks import blocks
from parlint.recipe.gpus import gpu
from parlint.recipe.pipeline import Chunk, chunks
from parlint.recipe.view import View

MIB = 1 << 20
_HOPPER = (9, 0)
_STATE = {
    False: (Item.WEIGHTS, Item.GRADIENTS, Item.OPTIMIZER, Item.STEP_COPIES),
    True: (Item.EXPERT_WEIGHTS, Item.EXPERT_GRADIENTS, Item.EXPERT_OPTIMIZER, Item.STEP_COPIES),
}


class Rank(NamedTuple):
    params: Params
    static: int
    peak: dict[Item, int]
    moment: Moment


class Pipeline:
    """`load` is the busiest expert rank's tokens over an even share."""

    def __init__(self, view: View, load: float = 1) -> None:
        self.view = view
        self.chunks = chunks(view)
        self._layers = Layers(view, load)
        self._contents: dict[Hashable, Contents] = {}
        self._rates: dict[Pool, Rates] = {}
        low, parts = quantization(view), blocks(view)
        quantized = range(low.plain_first, len(parts) - low.plain_last) if low else range(0)
        self._kinds = tuple((block, index in quantized) for index, block in enumerate(parts))
        ranks = len(self.chunks)
        group = ceil(number(view, "model.microbatch_group_size_per_vp_stage", ranks))
        self.schedule = Schedule(ranks, ceil(sizes.microbatches(view)) if ranks > 1 else 1, group)

    def contents(self, rank: int) -> tuple[Contents, ...]:
        return tuple(map(self._chunk, self.chunks[rank]))

    def _chunk(self, chunk: Chunk) -> Contents:
        kinds = self._kinds[chunk.first_layer : chunk.first_layer + chunk.layers]
        key = (
            kinds,
            chunk.embedding,
            chunk.loss,
            chunk.mtp,
            chunk.first_layer + chunk.layers == len(self._kinds),
        )
        if (found := self._contents.get(key)) is None:
            found = self._contents[key] = Contents(self.view, self._layers, chunk, kinds)
        return found

    def peak_bytes(self) -> int:
        """Of ranks with the same contents, the earliest has the most microbatches in flight."""
        earliest = {self.contents(rank): rank for rank in reversed(range(len(self.chunks)))}
        return max(sum(self.rank(rank).peak.values()) for rank in earliest.values())

    def rank(self, rank: int) -> Rank:
        contents = self.contents(rank)
        params: Params = {}
        for chunk in contents:
            add(params, chunk.params)
        static = {**self._state(params), **self._workspaces(contents, params)}

        kept, extra = [c.total_kept for c in contents], [c.total_extra for c in contents]
        moment = fullest_moment(self.schedule, rank, kept, extra)
        busy = {**static, Item.STEP_COPIES: 0, **self._gathered(contents)}
        for chunk, microbatches in zip(contents, moment.in_flight, strict=True):
            add(busy, chunk.kept, microbatches)
        add(busy, contents[moment.chunk].extra)
        if self.chunks[rank][-1].loss:
            busy[Item.DEFERRED] = self._deferred()

        between_steps, peak = _rounded(static), _rounded(busy)
        return Rank(params, sum(between_steps.values()), max(peak, between_steps, key=_total), moment)

    def _state(self, params: Params) -> Amounts:
        amounts: Amounts = {}
        for pool, count in params.items():
            if pool not in self._rates:
                self._rates[pool] = rates(self.view, pool)
            for item, rate in zip(_STATE[pool.expert], self._rates[pool], strict=True):
                amounts[item] = amounts.get(item, 0) + count * rate
        return amounts

    def _workspaces(self, contents: tuple[Contents, ...], params: Params) -> Amounts:
        view, card = self.view, gpu(self.view)
        old = card and card.compute_capability and card.compute_capability < _HOPPER
        workspaces = 3
        if any(pool.expert for pool in params) and view["model.moe_grouped_gemm"]:
            workspaces += 4
        amounts = {Item.BUFFERS: workspaces * (8.0 if old else 32.0) * MIB}
        if view["model.gradient_accumulation_fusion"] and view["model.transformer_impl"] != "local":
            matrices = set().union(*(chunk.matrices for chunk in contents))
            amounts[Item.PLACEHOLDERS] = element_bytes(view) * sum(size for _, size in matrices)
        return amounts

    def _gathered(self, contents: tuple[Contents, ...]) -> Amounts:
        """FSDP has the embeddings and two layers whole: the one that runs and its neighbour."""
        if (level := fsdp_level(self.view)) < 2:
            return {}
        whole = 2 * max(c.largest_layer for c in contents) + sum(c.tables for c in contents)
        return {Item.GATHERED_WEIGHTS: whole * element_bytes(self.view) * (level > 2)}

    def _deferred(self) -> float:
        view = self.view
        waiting = deferred_microbatches(view, self.schedule.microbatches)
        return max(0, waiting - 1) * (loss(view).logits * element_bytes(view) + batch(view).hidden)


def _rounded(amounts: Amounts) -> dict[Item, int]:
    return {item: round(size) for item, size in amounts.items()}


def _total(amounts: dict[Item, int]) -> int:
    return sum(amounts.values())
